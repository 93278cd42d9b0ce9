package example;

import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.core.annotation.Order;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

@RestController
class Events {
    private final Set<SseEmitter> open = ConcurrentHashMap.newKeySet();

    @Value("${example.close-streams:true}")
    private boolean closeStreams;

    @GetMapping("/events")
    SseEmitter events() throws IOException {
        var emitter = new SseEmitter(0L);
        open.add(emitter);
        emitter.onCompletion(() -> open.remove(emitter));
        emitter.send("hello");
        return emitter;
    }

    /** Runs before RetireConnections and the graceful shutdown, which would wait for these streams. @PreDestroy is too late. */
    @Order(0)
    @EventListener(ContextClosedEvent.class)
    void close() {
        if (closeStreams) {
            open.forEach(SseEmitter::complete);
        }
    }
}
