package example;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@EnableAsync
@RestController
@SpringBootApplication
public class App {
    private final Jobs jobs;

    App(Jobs jobs) {
        this.jobs = jobs;
    }

    public static void main(String[] args) {
        SpringApplication.run(App.class, args);
    }

    @GetMapping({"/", "/healthz"})
    String health() {
        return "ok\n";
    }

    @GetMapping("/slow")
    String slow(@RequestParam(defaultValue = "1000") long ms) throws InterruptedException {
        Thread.sleep(ms);
        return "done\n";
    }

    /** Answers at once and works on in the background. */
    @GetMapping("/job")
    String job(@RequestParam(defaultValue = "1000") long ms) throws InterruptedException {
        jobs.run(ms);
        System.out.println("job accepted");
        return "accepted\n";
    }
}
