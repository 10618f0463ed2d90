import io.aeron.Aeron;
import io.aeron.archive.client.AeronArchive;
import io.aeron.archive.codecs.SourceLocation;
import java.util.Map;

/** A session with an Archive, about the one recording that it starts. */
final class ArchiveClient implements Task {
    private final AeronArchive archive;
    private final Map<String, Task> tasks;
    private int stream;
    private long recording = Aeron.NULL_VALUE;

    ArchiveClient(Aeron aeron, Map<String, Task> tasks, String requests, String responses) {
        this.tasks = tasks;
        archive = AeronArchive.connect(new AeronArchive.Context()
            .aeron(aeron)
            .messageTimeoutNs(Peer.TIMEOUT_NS)
            .controlRequestChannel(requests)
            .controlResponseChannel(responses));
    }

    @Override
    public int work() {
        return 0;
    }

    @Override
    public Map<String, Object> status() {
        archive.listRecordingsForUri(0, 1, "aeron:", stream, (control, correlation, id, startTime,
            stopTime, start, stop, term, segment, termLength, mtu, session, streamId, stripped,
            original, source) -> recording = id);
        if (recording == Aeron.NULL_VALUE) {
            return Map.of("recorded", -1, "stopped", -1);
        }
        return Map.of("recorded", archive.getMaxRecordedPosition(recording),
            "stopped", archive.getStopPosition(recording));
    }

    @Override
    public void command(String verb, String[] words) {
        switch (verb) {
            case "record" -> {
                stream = Integer.parseInt(words[3]);
                archive.startRecording(words[2], stream, SourceLocation.valueOf(words[4]), true);
            }
            case "replay" -> archive.startReplay(
                recording, Long.parseLong(words[3]), AeronArchive.NULL_LENGTH, words[2], stream);
            case "merge" -> ((Subscriber) tasks.get(words[2]))
                .merge(archive, recording, words[3], words[4], words[5]);
            default -> throw new IllegalArgumentException("an archive client cannot " + verb);
        }
    }

    @Override
    public void close() {
        archive.close();
    }
}
