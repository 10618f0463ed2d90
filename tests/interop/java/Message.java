import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/** Numbered messages whose every byte follows from the number and the stream. See c/message.h. */
final class Message {
    static final int MAX_LENGTH = 8192;
    private static final int[] LENGTHS = {
        8, 32, 100, 1376, 1377, 24, 4000, 500, 9, 2752, 64, MAX_LENGTH, 1000,
    };

    private Message() {
    }

    static int write(MutableDirectBuffer buffer, int stream, long number) {
        int length = length(number);
        buffer.putLong(0, number);
        for (int index = Long.BYTES; index < length; index++) {
            buffer.putByte(index, content(stream, number, index));
        }
        return length;
    }

    /** Returns the message's number, or -1 if any byte is wrong. */
    static long read(DirectBuffer buffer, int offset, int length, int stream) {
        long number = length >= Long.BYTES ? buffer.getLong(offset) : -1;
        if (number < 0 || length != length(number)) {
            return -1;
        }
        for (int index = Long.BYTES; index < length; index++) {
            if (buffer.getByte(offset + index) != content(stream, number, index)) {
                return -1;
            }
        }
        return number;
    }

    private static int length(long number) {
        return LENGTHS[(int) (number % LENGTHS.length)];
    }

    private static byte content(int stream, long number, int index) {
        return (byte) ((((int) number * 8209 + stream * 131 + index) * 0x9E3779B1) >>> 24);
    }
}
