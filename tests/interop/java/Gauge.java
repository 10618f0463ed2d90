import io.aeron.Counter;
import java.util.Map;

/** A counter that the application owns, or a static one. */
record Gauge(Counter counter) implements Task {
    @Override
    public int work() {
        return 0;
    }

    @Override
    public Map<String, Object> status() {
        return Map.of("id", counter.id(), "value", counter.get());
    }

    @Override
    public void command(String verb, String[] words) {
        if (!"set".equals(verb)) {
            throw new IllegalArgumentException("a counter cannot " + verb);
        }
        counter.set(Long.parseLong(words[2]));
    }

    @Override
    public void close() {
        counter.close();
    }
}
