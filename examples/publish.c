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
    int64_t result;
    WAIT_FOR(!rj_offer_may_retry(result = rj_publication_offer_vector(publication, parts, 2, 0)),
             "room");
    require_offered(result);

    const char text[] = "written in place";
    struct rj_claim claim;
    WAIT_FOR(!rj_offer_may_retry(result = rj_publication_claim(publication, strlen(text), &claim)),
             "room");
    require_offered(result);
    memcpy(claim.data, text, claim.length);
    rj_claim_commit(&claim);

    /* Without this the driver would still deliver them, but nobody would learn if it could not. */
    require(rj_publication_flush(publication, RJ_FLUSH_SENT, TIMEOUT, &error), &error);
    printf("%s\n", rj_offer_name(result));
    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
