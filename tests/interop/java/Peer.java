import io.aeron.Aeron;
import io.aeron.CommonContext;
import io.aeron.exceptions.AeronException;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.agrona.CloseHelper;
import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.IdleStrategy;

/** An application on the stock Java client that does as it is told. See bed/peer.py. */
public final class Peer {
    /** False with 1.44, which has neither rejection nor revoke. */
    static final boolean KNOWS_REJECTION =
        Aeron.class.getResource("status/PublicationErrorFrame.class") != null;
    static final long TIMEOUT_NS = 30_000_000_000L;

    private final Map<String, Task> tasks = new LinkedHashMap<>();
    private final Map<Long, String> rejections = new ConcurrentHashMap<>();
    private final AtomicInteger errors = new AtomicInteger();
    private final Aeron aeron;

    private Peer(String directory) {
        Aeron.Context context = new Aeron.Context()
            .aeronDirectoryName(directory)
            .driverTimeoutMs(TIMEOUT_NS / 1_000_000)
            .errorHandler(this::onError);
        if (KNOWS_REJECTION) {
            context.publicationErrorFrameHandler(
                frame -> rejections.put(frame.registrationId(), frame.errorMessage()));
        }
        aeron = Aeron.connect(context);
    }

    public static void main(String[] arguments) throws IOException {
        Peer peer = new Peer(arguments[0]);
        BufferedReader input =
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        IdleStrategy idle = new BackoffIdleStrategy(0, 0, 50_000, 1_000_000);
        while (true) {
            if (peer.tasks.isEmpty() || input.ready()) {
                String line = input.readLine();
                if (line == null) {
                    break;
                }
                System.out.println(peer.answer(line.split("\t")).replace('\n', ' '));
                idle.reset();
            }
            idle.idle(peer.work());
        }
        peer.aeron.close();
    }

    private void onError(Throwable error) {
        error.printStackTrace();
        if (!(error instanceof AeronException known
            && known.category() == AeronException.Category.WARN)) {
            errors.incrementAndGet();
        }
    }

    private int work() {
        int work = 0;
        for (Task task : tasks.values()) {
            work += task.work();
        }
        return work;
    }

    private String answer(String[] words) {
        try {
            StringBuilder reply = new StringBuilder();
            execute(words).forEach((key, value) -> reply.append("\t" + key + "=" + value));
            return reply + "\tok";
        } catch (RuntimeException error) {
            error.printStackTrace();
            return error.getMessage() + "\terror";
        }
    }

    private Map<String, Object> execute(String[] words) {
        switch (words[0]) {
            case "open":
                tasks.put(words[1], open(words));
                return Map.of();
            case "status":
                return tasks.get(words[1]).status();
            case "close":
                tasks.remove(words[1]).close();
                return Map.of();
            case "reset":
                List<Task> all = new ArrayList<>(tasks.values());
                tasks.clear();
                Collections.reverse(all);
                CloseHelper.closeAll(all);
                return Map.of("errors", errors.getAndSet(0));
            case "next-session-id":
                return Map.of("session", aeron.nextSessionId(Integer.parseInt(words[1])));
            case "terminate":
                CommonContext.requestDriverTermination(
                    new File(aeron.context().aeronDirectoryName()), null, 0, 0);
                return Map.of();
            default:
                tasks.get(words[1]).command(words[0], words);
                return Map.of();
        }
    }

    private Task open(String[] words) {
        return switch (words[2]) {
            case "publication" -> new Publisher(
                aeron.addPublication(words[3], Integer.parseInt(words[4])), rejections);
            case "exclusive-publication" -> new Publisher(
                aeron.addExclusivePublication(words[3], Integer.parseInt(words[4])), rejections);
            case "subscription" -> new Subscriber(aeron, words[3], Integer.parseInt(words[4]));
            case "counter" -> new Gauge(aeron.addCounter(Integer.parseInt(words[3]), words[4]));
            case "static-counter" -> new Gauge(aeron.addStaticCounter(
                Integer.parseInt(words[3]), words[4], Long.parseLong(words[5])));
            case "archive-client" -> new ArchiveClient(aeron, tasks, words[3], words[4]);
            case "cluster-client" -> new ClusterClient(aeron, words[3], words[4]);
            default -> throw new IllegalArgumentException("cannot open a " + words[2]);
        };
    }
}
