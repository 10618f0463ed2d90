import io.aeron.Aeron;
import io.aeron.Image;
import io.aeron.Subscription;
import io.aeron.driver.status.SystemCounterDescriptor;
import io.aeron.exceptions.AeronException;
import io.aeron.exceptions.RegistrationException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.agrona.concurrent.NoOpLock;

/**
 * The clients of `ramjet-perf bursts` on Aeron's Java client, each on a thread of its own. The
 * roles, and the lines that it prints, are those of client.h. It ends when its input does.
 *
 * <p>Arguments: DIRECTORY ROLE HOST CLIENTS COUNT FIRST_PORT PATIENCE_MS
 */
public final class Bursts {
    private static final int STREAM = 7001;
    private static final int PORTS = 160;
    private static final long NAP_NS = 50_000;
    private static final long MILLISECOND = 1_000_000;
    private static final int DONE = 0;
    private static final int UNWRITTEN = 1;
    private static final int REFUSED = 2;
    private static final int UNANSWERED = 3;
    private static final int TOTAL_NS = 4;
    private static final int LONGEST_NS = 5;

    private static volatile int prompts;

    private final String role;
    private final int count;
    private final long patienceNs;
    private final String[] channels = new String[PORTS];
    private final long[] figures = new long[LONGEST_NS + 1];
    private final CountDownLatch ready = new CountDownLatch(1);
    private final CountDownLatch written = new CountDownLatch(1);
    private final CountDownLatch finished = new CountDownLatch(1);
    private Aeron aeron;
    private Subscription subscription;
    private String firstFailure = "";
    private boolean isDead;

    private Bursts(String[] arguments, int number) {
        role = arguments[1];
        count = Integer.parseInt(arguments[4]);
        patienceNs = Long.parseLong(arguments[6]) * MILLISECOND;
        int port = Integer.parseInt(arguments[5]) + number * PORTS;
        String host = role.equals("rejections") ? "127.0.0.1" : arguments[2];
        Arrays.setAll(channels, index -> "aeron:udp?endpoint=" + host + ":" + (port + index));
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        new Thread(Bursts::readPrompts).start();
        List<Bursts> clients = new ArrayList<>();
        for (int number = 0; number < Integer.parseInt(arguments[3]); number++) {
            Bursts client = new Bursts(arguments, number);
            clients.add(client);
            new Thread(() -> client.run(arguments[0])).start();
            client.ready.await();
        }
        System.out.println("ready");
        if (!clients.get(0).isSteady()) {
            for (Bursts client : clients) {
                client.written.await();
            }
            System.out.println("written");
        }
        long[] sums = new long[LONGEST_NS + 1];
        String failure = "";
        for (Bursts client : clients) {
            client.finished.await();
            Arrays.setAll(sums, index -> index < TOTAL_NS ? sums[index] + client.figures[index]
                : Math.max(sums[index], client.figures[index]));
            failure = failure.isEmpty() ? client.firstFailure : failure;
        }
        Arrays.stream(sums).forEach(sum -> System.out.print(sum + " "));
        System.out.println(failure.replace('\n', ' '));
    }

    private static void readPrompts() {
        try {
            while (System.in.read() >= 0) {
                prompts++;
            }
        } catch (IOException error) {
            error.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private boolean isSteady() {
        return role.equals("sustained") || role.equals("bystander");
    }

    private void run(String directory) {
        aeron = Aeron.connect(new Aeron.Context().aeronDirectoryName(directory)
            .useConductorAgentInvoker(true).clientLock(NoOpLock.INSTANCE)
            .driverTimeoutMs(3_600_000).errorHandler(this::onError));
        boolean needsImage = role.equals("rejections");
        subscription = aeron.addSubscription(
            needsImage ? channels[0] : "aeron:udp?control-mode=manual", STREAM);
        if (needsImage) {
            aeron.addExclusivePublication(channels[0], STREAM);
        }
        while (needsImage && subscription.hasNoImages()) {
            work();
        }
        ready.countDown();
        if (isSteady()) {
            runSteadily();
        } else {
            while (prompts == 0) {
                work();
            }
            long began = System.nanoTime();
            if (needsImage) {
                runRejections(began + patienceNs);
            } else {
                runBurst(began + patienceNs);
            }
            figures[TOTAL_NS] = System.nanoTime() - began;
        }
        finished.countDown();
        while (true) {
            work();
        }
    }

    private void work() {
        if (aeron.conductorAgentInvoker().invoke() == 0 && !role.equals("sustained")) {
            LockSupport.parkNanos(NAP_NS);
        }
    }

    private void onError(Throwable error) {
        isDead = true;
        note(error.toString());
    }

    private void note(String failure) {
        firstFailure = firstFailure.isEmpty() ? failure : firstFailure;
    }

    private void countFailure(Throwable error) {
        boolean isUnwritten = String.valueOf(error.getMessage()).contains("failed to write");
        figures[error instanceof RegistrationException ? REFUSED
            : isUnwritten ? UNWRITTEN : UNANSWERED]++;
        note(error.toString());
    }

    /** The command's correlation id, or NULL_VALUE if it could not be written. */
    private long start(long number) {
        String channel = channels[(int) (number / 2 % PORTS)];
        try {
            if (role.equals("publications")) {
                return aeron.asyncAddExclusivePublication(
                    "aeron:ipc?term-length=64k|sparse=true", STREAM);
            }
            return number % 2 == 0 ? subscription.asyncAddDestination(channel)
                : subscription.asyncRemoveDestination(channel);
        } catch (AeronException error) {
            countFailure(error);
            return Aeron.NULL_VALUE;
        }
    }

    private void finish(long id, long deadline) {
        if (id == Aeron.NULL_VALUE) {
            return;
        }
        try {
            while (aeron.isCommandActive(id) && !isDead && System.nanoTime() < deadline) {
                work();
            }
            if (aeron.isCommandActive(id) || isDead) {
                throw new AeronException("no answer came");
            }
            aeron.getExclusivePublication(id); // which throws the refusal of any command
            figures[DONE]++;
        } catch (RuntimeException error) {
            countFailure(error);
        }
    }

    private void runSteadily() {
        boolean isCounting = false;
        for (long number = 0; !isCounting || prompts < 2; number++) {
            if (!isCounting && prompts > 0) {
                isCounting = true;
                Arrays.fill(figures, 0);
            }
            long began = System.nanoTime();
            finish(start(number), began + patienceNs);
            long ended = System.nanoTime();
            figures[TOTAL_NS] += ended - began;
            figures[LONGEST_NS] = Math.max(figures[LONGEST_NS], ended - began);
            while (role.equals("bystander") && System.nanoTime() < ended + MILLISECOND) {
                work();
            }
        }
    }

    private void runBurst(long deadline) {
        long[] ids = new long[count];
        for (int number = 0; number < count; number++) {
            ids[number] = start(number);
            aeron.conductorAgentInvoker().invoke();
        }
        written.countDown();
        for (long id : ids) {
            finish(id, deadline);
        }
    }

    /** Image.reject() waits for each answer, so this calls the proxy under it. */
    private void runRejections(long deadline) {
        Image image = subscription.imageAtIndex(0);
        for (int number = 0; number < count; number++) {
            try {
                aeron.context().driverProxy().rejectImage(image.correlationId(), 0, "a burst");
            } catch (AeronException error) {
                countFailure(error);
            }
            aeron.conductorAgentInvoker().invoke();
        }
        written.countDown();
        long due = count - figures[UNWRITTEN];
        while (figures[DONE] < due && !isDead && System.nanoTime() < deadline) {
            work();
            figures[DONE] = aeron.countersReader()
                .getCounterValue(SystemCounterDescriptor.IMAGES_REJECTED.id());
        }
        figures[UNANSWERED] = due - figures[DONE];
    }
}
