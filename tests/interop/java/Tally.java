import java.util.HashMap;
import java.util.Map;
import org.agrona.DirectBuffer;

/** Checks each message, and the order within each session. */
final class Tally {
    private final int stream;
    private final Map<Integer, Long> expected = new HashMap<>();
    private long received;
    private long first = -1;
    private long next;
    private long gaps;
    private long faults;

    Tally(int stream) {
        this.stream = stream;
    }

    void add(int session, DirectBuffer buffer, int offset, int length) {
        long number = Message.read(buffer, offset, length, stream);
        long due = expected.getOrDefault(session, number);
        if (number < 0 || number < due) {
            System.err.println("got message " + number + " of " + length + " bytes; due: " + due);
            faults++;
            return;
        }
        if (number > due) {
            gaps++;
        }
        if (received == 0) {
            first = number;
        }
        received++;
        next = number + 1;
        expected.put(session, next);
    }

    Map<String, Object> status() {
        return new HashMap<>(Map.of(
            "received", received, "first", first, "next", next, "gaps", gaps, "faults", faults));
    }
}
