import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.Publication;
import io.aeron.archive.Archive;
import io.aeron.cluster.ConsensusModule;
import io.aeron.cluster.codecs.CloseReason;
import io.aeron.cluster.service.ClientSession;
import io.aeron.cluster.service.Cluster;
import io.aeron.cluster.service.ClusteredService;
import io.aeron.cluster.service.ClusteredServiceContainer;
import io.aeron.logbuffer.Header;
import org.agrona.DirectBuffer;

/**
 * A cluster member, set up by system properties. It echoes a message only if it is the next in
 * number, so a new leader answers only if the whole log reached it.
 */
public final class ClusterNode implements ClusteredService {
    static final int STREAM = 7;

    private Cluster cluster;
    private long next;

    public static void main(String[] arguments) {
        Archive.launch(new Archive.Context().errorHandler(Throwable::printStackTrace));
        ConsensusModule.launch(
            new ConsensusModule.Context().errorHandler(Throwable::printStackTrace));
        ClusteredServiceContainer.launch(new ClusteredServiceContainer.Context()
            .errorHandler(Throwable::printStackTrace)
            .clusteredService(new ClusterNode()));
    }

    @Override
    public void onStart(Cluster joined, Image snapshot) {
        cluster = joined;
    }

    @Override
    public void onSessionMessage(ClientSession session, long time, DirectBuffer buffer, int offset,
        int length, Header header) {
        if (Message.read(buffer, offset, length, STREAM) != next) {
            throw new IllegalStateException("the log does not hold message " + next);
        }
        next++;
        long result;
        do {
            result = session.offer(buffer, offset, length);
            cluster.idleStrategy().idle(result > 0 ? 1 : 0);
        } while (result == Publication.BACK_PRESSURED || result == Publication.ADMIN_ACTION
            || result == Publication.NOT_CONNECTED);
    }

    @Override
    public void onRoleChange(Cluster.Role role) {
        System.out.println("role " + role + " after " + next + " messages");
    }

    @Override
    public void onSessionOpen(ClientSession session, long time) {
    }

    @Override
    public void onSessionClose(ClientSession session, long time, CloseReason reason) {
        System.out.println("session closed: " + reason);
    }

    @Override
    public void onTimerEvent(long correlation, long time) {
    }

    @Override
    public void onTakeSnapshot(ExclusivePublication snapshot) {
    }

    @Override
    public void onTerminate(Cluster terminated) {
    }
}
