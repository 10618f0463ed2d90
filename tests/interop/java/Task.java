import java.util.Map;

/** Something that a test made by name, and that the peer keeps going between commands. */
interface Task extends AutoCloseable {
    /** Does a little work and returns how much. */
    int work();

    Map<String, Object> status();

    /** Carries out {@code VERB NAME ARGUMENTS...}. */
    void command(String verb, String[] words);

    @Override
    void close();
}
