package example;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.OncePerRequestFilter;

/** The recipe: tells busy clients to hang up before Tomcat closes their connections. */
@Component
// Only so that the tests can turn it off; an app needs no condition.
@ConditionalOnExpression("'${shutdown:drain}' == 'drain' and '${server.shutdown}' == 'graceful'")
class RetireConnections extends OncePerRequestFilter {
    private final AtomicInteger earlier = new AtomicInteger();
    private volatile boolean stopping;

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        if (stopping) {
            response.setHeader("Connection", "close");
            chain.doFilter(request, response);
            return;
        }
        earlier.incrementAndGet();
        try {
            chain.doFilter(request, response);
        } finally {
            earlier.decrementAndGet();
        }
    }

    /** Runs before the graceful shutdown, which waits for it. */
    @EventListener(ContextClosedEvent.class)
    void retire() throws InterruptedException {
        stopping = true;
        // The answers to earlier requests promise keep-alive, so the 2 s count from the last of them.
        while (earlier.get() > 0) {
            Thread.sleep(50);
        }
        Thread.sleep(2000);
    }
}
