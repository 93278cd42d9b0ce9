package example;

import org.springframework.scheduling.annotation.Async;
import org.springframework.stereotype.Service;

@Service
class Jobs {
    @Async
    public void run(long ms) throws InterruptedException {
        Thread.sleep(ms);
        System.out.println("job finished");
    }
}
