import io.aeron.DirectBufferVector;
import io.aeron.ExclusivePublication;
import io.aeron.Publication;
import io.aeron.logbuffer.BufferClaim;
import java.util.Map;
import org.agrona.concurrent.UnsafeBuffer;

/** Sends numbered messages by offer, vectored offer and claim in turn. */
final class Publisher implements Task {
    private static final int BATCH = 16;

    private final Publication publication;
    private final Map<Long, String> rejections;
    private final UnsafeBuffer buffer = new UnsafeBuffer(new byte[Message.MAX_LENGTH]);
    private final BufferClaim claim = new BufferClaim();
    private long sent;
    private long goal;
    private long intervalNs;
    private long dueNs;
    private long blocked;

    Publisher(Publication publication, Map<Long, String> rejections) {
        this.publication = publication;
        this.rejections = rejections;
    }

    @Override
    public int work() {
        int count = 0;
        while (count < BATCH && sent < goal && System.nanoTime() - dueNs >= 0) {
            long result = send(Message.write(buffer, publication.streamId(), sent));
            if (result > 0) {
                sent++;
                count++;
                blocked = 0;
                dueNs = System.nanoTime() + intervalNs;
            } else if (result != Publication.ADMIN_ACTION) {
                blocked++;
                break;
            }
        }
        return count;
    }

    private long send(int length) {
        if (sent % 3 == 1) {
            return publication.offer(new DirectBufferVector[] {
                new DirectBufferVector(buffer, 0, 5), new DirectBufferVector(buffer, 5, length - 5),
            });
        }
        if (sent % 3 == 2 && length <= publication.maxPayloadLength()) {
            long result = publication.tryClaim(length, claim);
            if (result > 0) {
                claim.putBytes(buffer, 0, length).commit();
            }
            return result;
        }
        return publication.offer(buffer, 0, length);
    }

    @Override
    public Map<String, Object> status() {
        return Map.of(
            "id", publication.registrationId(),
            "session", publication.sessionId(),
            "sent", sent,
            "blocked", blocked,
            "position", publication.position(),
            "connected", publication.isConnected() ? 1 : 0,
            "address", String.join(",", publication.localSocketAddresses()),
            "rejection", rejections.getOrDefault(publication.originalRegistrationId(), ""));
    }

    @Override
    public void command(String verb, String[] words) {
        switch (verb) {
            case "send" -> {
                goal = Long.parseLong(words[2]);
                intervalNs = Long.parseLong(words[3]);
                dueNs = System.nanoTime();
            }
            case "add-destination" -> publication.addDestination(words[2]);
            case "remove-destination" -> publication.removeDestination(words[2]);
            case "add-and-remove-by-id" ->
                publication.removeDestination(publication.asyncAddDestination(words[2]));
            case "abandon-claim" -> {
                if (publication.tryClaim(100, claim) < 0) {
                    throw new IllegalStateException("no room for the claim");
                }
            }
            case "revoke" -> ((ExclusivePublication) publication).revoke();
            default -> throw new IllegalArgumentException("a publication cannot " + verb);
        }
    }

    @Override
    public void close() {
        publication.close();
    }
}
