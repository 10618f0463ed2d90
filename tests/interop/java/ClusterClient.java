import io.aeron.Aeron;
import io.aeron.cluster.client.AeronCluster;
import java.util.Map;
import org.agrona.concurrent.UnsafeBuffer;

/** Sends numbered messages to a cluster of {@link ClusterNode}s and checks their echoes. */
final class ClusterClient implements Task {
    private static final long KEEP_ALIVE_NS = 200_000_000;

    private final Tally tally = new Tally(ClusterNode.STREAM);
    private final UnsafeBuffer buffer = new UnsafeBuffer(new byte[Message.MAX_LENGTH]);
    private final AeronCluster cluster;
    private long sent;
    private long goal;
    private long keptAliveNs = System.nanoTime();

    ClusterClient(Aeron aeron, String members, String egress) {
        cluster = AeronCluster.connect(new AeronCluster.Context()
            .aeron(aeron)
            .messageTimeoutNs(Peer.TIMEOUT_NS)
            .newLeaderTimeoutNs(2 * Peer.TIMEOUT_NS)
            .ingressChannel("aeron:udp?term-length=256k")
            .ingressEndpoints(members)
            .egressChannel(egress)
            .egressListener((session, time, echo, offset, length, header) ->
                tally.add(0, echo, offset, length)));
    }

    @Override
    public int work() {
        int work = cluster.pollEgress();
        if (sent < goal
            && cluster.offer(buffer, 0, Message.write(buffer, ClusterNode.STREAM, sent)) > 0) {
            sent++;
            work++;
        }
        if (System.nanoTime() - keptAliveNs > KEEP_ALIVE_NS) {
            cluster.sendKeepAlive();
            keptAliveNs = System.nanoTime();
        }
        return work;
    }

    @Override
    public Map<String, Object> status() {
        Map<String, Object> status = tally.status();
        status.put("sent", sent);
        status.put("leader", cluster.leaderMemberId());
        return status;
    }

    @Override
    public void command(String verb, String[] words) {
        if (!"send".equals(verb)) {
            throw new IllegalArgumentException("a cluster client cannot " + verb);
        }
        goal = Long.parseLong(words[2]);
    }

    @Override
    public void close() {
        cluster.close();
    }
}
