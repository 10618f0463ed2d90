"""Settings for both drivers, in a guest that is slow. Start the matrix with ./run."""
import pytest

from bed.host import SETTINGS

pytest.register_assert_rewrite("load", "models")

SETTINGS.update({
    # There is no time for a status message from each of many streams every 20 ms.
    "aeron.rcv.status.message.timeout": "200ms", "aeron.timer.interval": "200ms",
    # Streams have to outlast a reset, which can take most of a minute.
    "aeron.image.liveness.timeout": "180s", "aeron.publication.connection.timeout": "180s",
})
