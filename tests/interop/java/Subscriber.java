import io.aeron.Aeron;
import io.aeron.FragmentAssembler;
import io.aeron.Image;
import io.aeron.Subscription;
import io.aeron.archive.client.AeronArchive;
import io.aeron.archive.client.ReplayMerge;
import io.aeron.logbuffer.Header;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.agrona.CloseHelper;
import org.agrona.DirectBuffer;

/** Receives and checks numbered messages. */
final class Subscriber implements Task {
    private static final int BATCH = 64;
    private static final long MERGE_TIMEOUT_MS = 30_000;

    private final Tally tally;
    private final FragmentAssembler assembler = new FragmentAssembler(this::onMessage);
    private final AtomicInteger joined = new AtomicInteger();
    private final AtomicInteger left = new AtomicInteger();
    private final Subscription subscription;
    private volatile Image latest;
    private ReplayMerge merge;
    private boolean paused;
    private long reserved;

    Subscriber(Aeron aeron, String channel, int stream) {
        tally = new Tally(stream);
        subscription = aeron.addSubscription(channel, stream, image -> {
            latest = image;
            joined.incrementAndGet();
        }, image -> left.incrementAndGet());
    }

    private void onMessage(DirectBuffer buffer, int offset, int length, Header header) {
        tally.add(header.sessionId(), buffer, offset, length);
        reserved = header.reservedValue();
    }

    void merge(AeronArchive archive, long recording, String replay, String from, String live) {
        merge = new ReplayMerge(subscription, archive, replay, from, live, recording, 0,
            System::currentTimeMillis, MERGE_TIMEOUT_MS);
    }

    @Override
    public int work() {
        if (paused) {
            return 0;
        }
        return merge != null ? merge.poll(assembler, BATCH) : subscription.poll(assembler, BATCH);
    }

    @Override
    public Map<String, Object> status() {
        Map<String, Object> status = tally.status();
        status.put("id", subscription.registrationId());
        status.put("joined", joined.get());
        status.put("left", left.get());
        status.put("images", subscription.imageCount());
        status.put("reserved", reserved);
        status.put("merged", merge != null && merge.isMerged() ? 1 : 0);
        status.put("address", String.join(",", subscription.localSocketAddresses()));
        Image image = latest;
        if (image != null) {
            status.put("image", image.correlationId());
            status.put("session", image.sessionId());
            status.put("source", image.sourceIdentity());
            status.put("join_position", image.joinPosition());
            status.put("transports", image.activeTransportCount());
            status.put("ended", image.isEndOfStream() ? 1 : 0);
            status.put("revoked", Peer.KNOWS_REJECTION && image.isPublicationRevoked() ? 1 : 0);
        }
        return status;
    }

    @Override
    public void command(String verb, String[] words) {
        switch (verb) {
            case "add-destination" -> subscription.addDestination(words[2]);
            case "remove-destination" -> subscription.removeDestination(words[2]);
            case "pause" -> paused = true;
            case "resume" -> paused = false;
            case "reject" -> latest.reject(words[2]);
            default -> throw new IllegalArgumentException("a subscription cannot " + verb);
        }
    }

    @Override
    public void close() {
        CloseHelper.closeAll(merge, subscription);
    }
}
