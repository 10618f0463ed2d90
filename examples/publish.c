/* publish [CHANNEL]: sends three messages to `subscribe`, one in each of the three ways. */
#include "example.h"

int main(int argc, char **argv)
{
    struct rj_error error;
    struct rj_client *client = rj_client_connect(NULL, TIMEOUT, &error);
    require(client != NULL, &error);
    struct rj_publication *publication = rj_client_add_exclusive_publication(
        client, argc > 1 ? argv[1] : "aeron:ipc", STREAM_ID, TIMEOUT, &error);
    require(publication != NULL, &error);

    send_text(publication, "copied");

    char first[] = "gathered ";
    char second[] = "from parts";
    struct iovec parts[] = {{first, strlen(first)}, {second, strlen(second)}};
    while (rj_offer_may_retry(rj_publication_offer_vector(publication, parts, 2, 0))) {
        rest();
    }

    const char text[] = "written in place";
    struct rj_claim claim;
    int64_t result;
    while (rj_offer_may_retry(result = rj_publication_claim(publication, strlen(text), &claim))) {
        rest();
    }
    if (result > 0) {
        memcpy(claim.data, text, claim.length);
        rj_claim_commit(&claim);
    }
    printf("%s\n", rj_offer_name(result));

    /* The driver goes on to deliver what was offered. */
    rj_client_destroy(client);
    return result > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
