/* features NEAR_DIRECTORY FAR_DIRECTORY FAR_HOST FIRST_PORT KIND [PATTERN]
 *
 * Uses libramjet through ramjet.hpp, on drivers that are running. Streams go from the near driver
 * to the far one; or over IPC, if FAR_HOST is "ipc". KIND is the near driver's: ramjet or stock.
 * Tests that start with "named" run only if the pattern asks for them. */
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <future>
#include <thread>

#include "include/ramjet.hpp"

extern "C" {
#include "tests/support/check.h"
}

/* cmocka casts to an integer, which an explicit operator bool forbids. */
#ifndef __clang_analyzer__
#undef assert_true
#undef assert_false
#define assert_true(condition) \
    _assert_true(static_cast<bool>(condition), #condition, __FILE__, __LINE__)
#define assert_false(condition) assert_true(!(condition))
#endif

using namespace std::chrono_literals;
using namespace ramjet;
using Texts = std::vector<std::string>;

static_assert(!std::is_copy_constructible_v<Client> && !std::is_copy_assignable_v<Publication> &&
              !std::is_copy_constructible_v<Claim> && !std::is_copy_constructible_v<Image> &&
              std::is_nothrow_move_assignable_v<Subscription>);
static_assert(Timeout(1.5ms).ns() == 1500000 && Timeout(-1s).ns() == 0 &&
              Timeout(std::chrono::hours::max()).ns() == RJ_CLIENT_FOREVER &&
              forever.ns() == RJ_CLIENT_FOREVER);

namespace
{

constexpr auto patience = 30s;
const char *near_directory;
const char *far_directory;
const char *far_host;
int next_port;
bool is_stock;
std::atomic<int> allocations;

#define AWAIT(condition)                                                       \
    for (auto end = std::chrono::steady_clock::now() + patience; !(condition); \
         std::this_thread::sleep_for(1ms)) {                                   \
        if (std::chrono::steady_clock::now() > end) {                          \
            fail_msg("gave up waiting until %s", #condition);                  \
        }                                                                      \
    }

bool is_ipc()
{
    return std::string_view(far_host) == "ipc";
}

std::string new_address()
{
    return std::string(far_host) + ":" + std::to_string(next_port++);
}

Client connect(const char *directory)
{
    // On a busy host, a driver that is late is not one that has stalled.
    return Client::connect(
               RJ_CLIENT_OPTIONS(.directory = directory, .stall_ns = RJ_CLIENT_SECONDS(60)),
               patience)
        .value();
}

struct Link {
    Client near = connect(near_directory);
    Client far = connect(far_directory);
    std::int32_t stream_id = next_port++;
    std::string channel = is_ipc() ? "aeron:ipc?term-length=64k"
                                   : "aeron:udp?term-length=64k|endpoint=" + new_address();
};

struct Stream : Link {
    Subscription subscription;
    Publication publication;
    Image image;

    explicit Stream(const std::string &parameters = "")
        : subscription(far.add_subscription(channel, stream_id, patience).value()),
          publication(
              near.add_exclusive_publication(channel + parameters, stream_id, patience).value())
    {
        AWAIT(publication.is_connected() && publication.limit() > publication.position() &&
              subscription.is_connected());
        image = subscription.image_at(0);
    }

    std::int64_t send(std::string_view text) const
    {
        Offer offer(0);
        AWAIT(offer = publication.offer(text));
        return offer.result();
    }

    /* Returns once the image has all that was offered. */
    void arrive() const
    {
        AWAIT(image.peek(image.position(), [](Fragment) {}) == publication.position());
    }
};

Texts receive(SubscriptionView subscription, std::size_t count)
{
    Texts texts;
    AWAIT((subscription.poll([&](Fragment message) { texts.emplace_back(message.text()); }, 100),
           texts.size() >= count));
    return texts;
}

void batches_and_claims(void **)
{
    Stream stream;
    std::string lengthy(3000, 'l');
    assert_true(stream.publication.offer_batch({part("a"), part(lengthy), part("")}));
    if (auto claims = stream.publication.claim_batch({1, 2})) {
        for (rj_claim &claim : claims) {
            std::memset(claim.data, 'c', claim.length);
        }
        claims.commit();
    }
    assert_true(stream.publication.claim_batch({5, 6}).size() == 2);
    assert_true(stream.publication.claim_batch({5, 6}, 3).offer().result() == RJ_OFFER_TOO_LONG);
    assert_true(stream.publication.claim(7));
    try {
        (void)stream.publication.claim(8, [](std::byte *) { throw 8; });
    } catch (int) {
        Claim moved = stream.publication.claim(1);
        Claim claim = std::move(moved);
        *claim.data() = std::byte{'m'};
        claim.commit();
        claim.abort();
    }
    assert_true(stream.publication.claim(1, [](std::byte *data) { *data = std::byte{'f'}; }));
    assert_true(stream.publication.append_padding(2000));
    assert_true(stream.publication.offer_vector({part("v"), part("w")}));
    assert_true(receive(stream.subscription, 8) ==
                (Texts{"a", lengthy, "", "c", "cc", "m", "f", "vw"}));
}

void a_supplier_sees_each_fragment(void **)
{
    Stream stream;
    auto checksum = [](const void *data, std::size_t length) noexcept {
        return static_cast<std::int64_t>(length *
                                         static_cast<const unsigned char *>(data)[length - 1]);
    };
    assert_true(
        stream.publication.offer_supplied({part(std::string(1500, 'a')), part("b")}, checksum));
    stream.arrive();
    auto check = [&](Fragment piece) {
        assert_int_equal(piece.reserved_value(), checksum(piece.data(), piece.size()));
    };
    assert_int_equal(stream.subscription.poll_fragments(check, 10), 2);
}

void ignore(Fragment)
{
}

void handlers_allocate_nothing(void **)
{
    Stream stream;
    stream.send("a");
    stream.send("b");
    stream.arrive();
    std::array<char, 1000> captured{};
    int before = allocations;
    assert_int_equal(stream.subscription.poll([captured](Fragment) mutable { captured[0]++; }, 1),
                     1);
    assert_int_equal(stream.subscription.poll([](Fragment) { return Action::abort; }, 1), 0);
    assert_int_equal(stream.image.poll(ignore, 1), 1);
    assert_int_equal(allocations, before);
}

template <class Poll> void expect_thrown(const char *text, Poll poll)
{
    std::string caught;
    try {
        poll([](Fragment message) { throw std::string(message.text()); });
    } catch (const std::string &thrown) {
        caught = thrown;
    }
    assert_string_equal(caught.c_str(), text);
}

void an_exception_consumes_one_message(void **)
{
    Stream stream;
    std::string lengthy(3000, 'l');
    for (const char *text : {"0", "1", lengthy.c_str(), "2", "3", "4"}) {
        stream.send(text);
    }
    stream.arrive();
    expect_thrown("0", [&](auto handler) { stream.image.peek(0, handler); });
    expect_thrown("1", [&](auto handler) {
        stream.subscription.poll(
            [&](Fragment message) { message.text() == "0" ? void() : handler(message); }, 10);
    });
    expect_thrown(lengthy.c_str(), [&](auto handler) { stream.image.poll(handler, 10); });
    expect_thrown("2", [&](auto handler) { stream.subscription.poll_fragments(handler, 10); });
    try {
        stream.subscription.poll_blocks([](const Block &) { throw 3; }, 64);
    } catch (int) {
        assert_true(receive(stream.subscription, 1) == Texts{"4"});
    }
    /* Flow control has followed, and the log goes round. */
    for (int round = 0; round < 70; round++) {
        stream.send(lengthy);
        stream.arrive();
        expect_thrown(lengthy.c_str(), [&](auto handler) {
            while (stream.image.position() < stream.publication.position()) {
                stream.subscription.poll(handler, 10);
            }
        });
    }
    int visits = 0;
    try {
        stream.near.counters([&](const CounterReading &) { throw ++visits; });
    } catch (int thrown) {
        assert_int_equal(thrown, visits--);
    }
    assert_int_equal(visits, 0);
}

void bounds_peeks_and_blocks(void **)
{
    const char *start = "|init-term-id=7|term-id=9|term-offset=65024";
    Stream stream(start);
    Stream copy(start);
    Texts sent;
    for (char letter = 'a'; letter <= 'p'; letter++) {
        stream.send(sent.emplace_back(50, letter));
    }
    stream.arrive();
    auto relay = [&](const Block &block) {
        AWAIT(copy.publication.offer_block(block.data, block.length).result() == block.position);
    };
    AWAIT((stream.image.poll_block(relay, 200),
           stream.image.position() == stream.publication.position()));
    assert_true(receive(copy.subscription, sent.size()) == sent);

    std::int64_t first = stream.send("1");
    std::int64_t second = stream.send("2");
    stream.send("3");
    stream.arrive();
    assert_int_equal(stream.image.poll_bounded(ignore, first, 10), 1);
    assert_int_equal(stream.image.peek(first, [](Fragment) { return Action::stop; }), second);
    assert_true(stream.image.set_position(second));
    assert_true(receive(stream.subscription, 1) == Texts{"3"});
}

void flush_waits_for_the_reader(void **)
{
    Stream stream;
    for (int round = 0; round < 3; round++) {
        stream.send("last");
        stream.publication.flush(Flush::sent, patience).value();
        auto early = stream.publication.flush(Flush::received, 30ms);
        assert_false(early);
        if (is_stock && !is_ipc()) {
            assert_int_equal(early.error().code(), RJ_ERROR_INCOMPATIBLE);
            assert_true(receive(stream.subscription, 1) == Texts{"last"});
            return;
        }
        assert_int_equal(early.error().code(), RJ_ERROR_TIMED_OUT);
        assert_contains(early.error().what(), is_ipc() ? "a subscriber is at" : "a receiver is at");
        assert_true(receive(stream.subscription, 1) == Texts{"last"});
        AWAIT(stream.subscription.poll(ignore, 1) == 0 &&
              stream.publication.flush(Flush::received, 0s));
        std::int64_t position = stream.publication.position();
        assert_true(stream.publication.flush(Flush::received, 0s));
        assert_int_equal(stream.publication.position(), position);
    }
}

void flush_waits_for_the_sender(void **)
{
    Stream stream;
    std::size_t count = 0;
    /* Nobody reads, so in the end the receiver's window holds the sender back. */
    AWAIT(stream.publication.offer(std::string(1000, 'x')) && ++count > 40 - 10u * is_ipc());
    assert_int_equal(static_cast<bool>(stream.publication.flush(Flush::sent, 30ms)), is_ipc());
    assert_int_equal(receive(stream.subscription, count).size(), count);
    stream.publication.flush(Flush::sent, patience).value();
}

void a_waiter_wakes_for_a_new_image(void **)
{
    Link link;
    auto quiet = link.far.add_subscription(link.channel, -link.stream_id, patience).value();
    auto busy = link.far.add_subscription(link.channel, link.stream_id, patience).value();
    auto waiter = link.far.add_waiter().value();
    waiter.add(quiet).value();
    waiter.add(busy).value();
    assert_false(link.near.add_waiter()->add(busy));
    assert_int_equal(waiter.wait(5ms).value(), 0);
    auto woken = std::async(std::launch::async, [&] {
        SubscriptionView ready;
        waiter.wait(patience, [&](SubscriptionView subscription) { ready = subscription; }).value();
        return ready;
    });
    auto publication = link.near.add_publication(link.channel, link.stream_id, patience).value();
    AWAIT(publication.offer("wake"));
    assert_true(woken.get() == busy);
    assert_true(receive(busy, 1) == Texts{"wake"});

    int events = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLET, {}};
    assert_int_equal(epoll_ctl(events, EPOLL_CTL_ADD, waiter.descriptor().value(), &event), 0);
    pollfd level{waiter.descriptor().value(), POLLIN, 0};
    for (int round = 0; round < 20; round++) {
        assert_int_equal(::poll(&level, 1, 2), 0);
        AWAIT(publication.offer("again"));
        assert_int_equal(epoll_wait(events, &event, 1, 30000), 1);
        assert_int_equal(waiter.wait(0s).value(), 1);
        assert_int_equal(::poll(&level, 1, 0), 1);
        assert_int_equal(busy.poll(ignore, 10), 1);
        assert_int_equal(waiter.wait(0s).value(), 0);
    }
    link.far.close();
    assert_int_equal(epoll_wait(events, &event, 1, 30000), 1);
    assert_int_equal(waiter.wait(forever).error().code(), RJ_ERROR_CLOSING);
    close(events);
}

/* The image's notice ends a wait with 0, after which the loop goes back to epoll. */
void a_notice_does_not_cost_the_next_edge(void **)
{
    Link link;
    auto on_notice = [](const Notice &) {};
    Options options;
    options.directory = far_directory;
    options.is_application_driven = true;
    auto client = Client::connect(options.set_on_notice(on_notice), patience).value();
    auto subscription = client.add_subscription(link.channel, link.stream_id, patience).value();
    auto waiter = client.add_waiter().value();
    waiter.add(subscription).value();
    int events = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLET, {}};
    assert_int_equal(epoll_ctl(events, EPOLL_CTL_ADD, waiter.descriptor().value(), &event), 0);
    auto publication = link.near.add_publication(link.channel, link.stream_id, patience).value();
    AWAIT((waiter.wait(0s).value(), subscription.is_connected()));
    assert_int_equal(epoll_wait(events, &event, 1, 30000), 1);
    assert_int_equal(waiter.wait(0s).value(), 0);
    AWAIT(client.do_work() == 0);
    AWAIT(publication.offer("wake"));
    assert_int_equal(epoll_wait(events, &event, 1, 30000), 1);
    close(events);
}

struct Exchange : Link {
    std::string request_address = new_address();
    std::string response_address = new_address();
    Service service{is_ipc() ? nullptr : request_address.c_str(),
                    is_ipc() ? nullptr : response_address.c_str(), stream_id, -stream_id,
                    "term-length=64k"};

    /* By their limits, which the driver frees with them. */
    int count_responses() const
    {
        int count = 0;
        far.counters([&](const CounterReading &counter) {
            std::int32_t counted_stream;
            std::memcpy(&counted_stream, static_cast<const char *>(counter.key) + 12,
                        sizeof(counted_stream));
            count += counter.type == 1 && counted_stream == service.response_stream_id;
        });
        return count;
    }
};

void responses_reach_their_requester_and_end_with_it(void **)
{
    Exchange exchange;
    std::atomic<int> departures = 0;
    auto on_notice = [&](const Notice &notice) {
        departures += notice.kind == RJ_NOTICE_IMAGE_UNAVAILABLE;
    };
    Requester early = exchange.near.add_requester(exchange.service, patience).value();
    auto responder = exchange.far.add_responder(exchange.service, on_notice, patience).value();
    Requester late = exchange.near.add_requester(exchange.service, patience).value();
    AWAIT(early.requests.offer("early"));
    AWAIT(late.requests.offer("late"));
    Image kept;
    int answered = 0;
    auto answer = [&](Fragment request) {
        assert_true(request.image().respond("to " + std::string(request.text())));
        kept = request.text() == "early" ? responder.retain(request.image()) : std::move(kept);
        answered++;
    };
    AWAIT((responder.poll(answer, 10), answered == 2));
    assert_true(kept.response_publication().offer("afterwards"));
    assert_true(receive(early.responses, 2) == (Texts{"to early", "afterwards"}));
    assert_true(receive(late.responses, 1) == Texts{"to late"});
    assert_int_equal(exchange.count_responses(), 2);

    early = {};
    AWAIT(departures == 1 && exchange.count_responses() == 1);
    assert_int_equal(kept.respond("too late").result(), RJ_OFFER_CLOSED);
    responder.close(patience).value();
    AWAIT(exchange.count_responses() == 0);
}

/* The far driver must be Ramjet. Aeron 1.49 takes such a response over IPC, and over UDP keeps the
 * socket of the one that it refused. */
void named_a_publisher_that_is_no_requester_is_reported(void **)
{
    Exchange exchange;
    std::promise<std::string> report;
    auto on_notice = [&](const Notice &notice) {
        if (notice.kind == RJ_NOTICE_ERROR) {
            report.set_value(notice.error->message);
        }
    };
    auto responder = exchange.far.add_responder(exchange.service, on_notice, patience).value();
    auto plain =
        exchange.near.add_publication(responder.channel(), exchange.stream_id, patience).value();
    AWAIT(plain.offer("one way"));
    assert_true(receive(responder, 1) == Texts{"one way"});
    assert_int_equal(responder.image_at(0).respond("no").result(), RJ_OFFER_CLOSED);
    assert_contains(report.get_future().get().c_str(), "cannot be answered");
}

void revoke_on_close(void **)
{
    for (bool closes_client : {false, true}) {
        Stream stream;
        stream.publication.revoke_on_close().value();
        closes_client ? stream.near.reset() : stream.publication.reset();
        AWAIT(stream.image.is_revoked());
    }
    Link link;
    auto shared = link.near.add_publication(link.channel, link.stream_id, patience).value();
    assert_int_equal(shared.revoke(patience).error().code(), RJ_ERROR_INVALID_ARGUMENT);
    assert_true(shared);
}

void a_subscription_has_its_own_handler(void **)
{
    Link link;
    std::atomic<int> strays = 0;
    auto on_others = [&](const Notice &notice) { strays += notice.image != nullptr; };
    Options options;
    options.directory = far_directory;
    auto client = Client::connect(options.set_on_notice(on_others), patience).value();
    std::atomic<int> step = 0;
    auto on_image = [&](const Notice &) {
        step = 1;
        std::this_thread::sleep_for(50ms);
        step = 2;
        throw std::runtime_error("this is printed, and harms nothing");
    };
    auto publication = link.near.add_publication(link.channel, link.stream_id, patience).value();
    auto subscription =
        client.add_subscription(link.channel, link.stream_id, on_image, patience).value();
    AWAIT(step > 0);
    subscription.reset();
    assert_int_equal(step, 2);
    assert_int_equal(strays, 0);
}

void channels_are_resolved(void **)
{
    Link link;
    auto fixed = link.far.add_subscription(link.channel, link.stream_id, patience).value();
    assert_true(fixed.resolved_channel() == link.channel && !fixed.is_connected());
    if (!is_ipc()) {
        std::string start = std::string("aeron:udp?endpoint=") + far_host;
        auto wild =
            link.far.add_subscription(start + ":0|alias=x", link.stream_id, patience).value();
        AWAIT(wild.resolved_channel());
        assert_true(wild.resolved_channel() ==
                    "aeron:udp?endpoint=" + wild.local_addresses().at(0) + "|alias=x");
    }
}

void counters_are_found(void **)
{
    Stream stream;
    auto pending = stream.near.add_counter_async(4242, "key", "orders").value();
    auto counter = pending.wait(patience).value();
    assert_false(pending);
    counter.add(7);
    Client other = connect(near_directory);
    assert_true(other.find_counter(4242, counter.registration_id()) == counter.id());
    assert_false(other.find_counter(4243, counter.registration_id()));
    std::int64_t value = 0;
    assert_true(other.read_counter(counter.id(),
                                   [&](const CounterReading &reading) { value += reading.value; }));
    assert_int_equal(value, 7);
    for (std::int32_t id : {-1, INT32_MAX}) {
        assert_false(other.read_counter(id, [](const CounterReading &) {}));
    }
    assert_true(other.find_counter(1, stream.publication.original_registration_id()));
}

void errors_are_results_and_are_logged(void **)
{
    Link link;
    std::string channel =
        "aeron:udp?endpoint=127.0.0.1:1|mtu=" + std::to_string(2 * next_port++ + 1);
    auto pending = link.near.add_publication_async(channel, 1).value();
    std::optional<Result<Publication>> refused;
    AWAIT(refused = pending.poll());
    try {
        refused->value();
        fail();
    } catch (const Error &error) {
        assert_int_equal(error.code(), RJ_ERROR_REFUSED);
    }
    bool is_logged = false;
    auto find = [&](const rj_logged_error &entry) {
        is_logged |= std::string_view(entry.text, entry.text_length)
                         .find(channel.substr(channel.rfind('=') + 1)) != std::string::npos;
    };
    AWAIT(read_error_log(near_directory, find).value() > 0 && is_logged);
    assert_int_equal(
        read_error_log(near_directory, find, std::chrono::system_clock::now() + 1h).value(), 0);
    assert_int_equal(read_error_log("/nowhere", find).error().code(), RJ_ERROR_NO_DRIVER);
}

/* The link must lose packets. */
void named_lossy_gaps_are_reported_and_flushed(void **)
{
    Stream stream;
    std::size_t sent = 0;
    std::size_t received = 0;
    auto read = [&] { return stream.subscription.poll([&](Fragment) { received++; }, 100); };
    std::int64_t bytes = 0;
    auto find = [&](const rj_reported_loss &loss) {
        bytes += loss.session_id == stream.image.session_id() && loss.stream_id == stream.stream_id
                     ? loss.bytes
                     : 0;
    };
    AWAIT((sent += static_cast<bool>(stream.publication.offer(std::string(1300, 'x'))), read(),
           read_loss_report(far_directory, find).value() > 0 && bytes > 0));
    AWAIT((read(), is_stock ? received == sent
                            : static_cast<bool>(stream.publication.flush(Flush::received, 0s))));
    assert_int_equal(received, sent);
}

void owners_end_in_any_order(void **)
{
    Publication publication;
    Image image;
    {
        Stream stream;
        publication = std::move(stream.publication);
        image = std::move(stream.image);
    }
    assert_int_equal(publication.offer("x").result(), RJ_OFFER_CLOSED);
    assert_true(image.is_closed());
    assert_true(publication.close(patience) && !publication);
}

template <void (*test)(void **)> void guarded(void **state)
{
    std::string failure;
    try {
        test(state);
    } catch (const std::exception &error) {
        failure = error.what();
    }
    assert_string_equal(failure.c_str(), "");
}

} // namespace

void *operator new(std::size_t size)
{
    allocations++;
    void *memory = std::malloc(size);
    return memory != nullptr ? memory : throw std::bad_alloc();
}

void operator delete(void *memory) noexcept
{
    std::free(memory);
}

void operator delete(void *memory, std::size_t) noexcept
{
    std::free(memory);
}

int main(int argc, char **argv)
{
    if (argc < 6) {
        return 2;
    }
    near_directory = argv[1];
    far_directory = argv[2];
    far_host = argv[3];
    next_port = std::atoi(argv[4]);
    is_stock = std::string_view(argv[5]) == "stock";
    argc > 6 ? cmocka_set_test_filter(argv[6]) : cmocka_set_skip_filter("named_*");
#define TEST(name)                                        \
    CMUnitTest                                            \
    {                                                     \
#name, guarded < name>, nullptr, nullptr, nullptr \
    }
    const CMUnitTest tests[] = {
        TEST(batches_and_claims),
        TEST(a_supplier_sees_each_fragment),
        TEST(handlers_allocate_nothing),
        TEST(an_exception_consumes_one_message),
        TEST(bounds_peeks_and_blocks),
        TEST(flush_waits_for_the_reader),
        TEST(flush_waits_for_the_sender),
        TEST(a_waiter_wakes_for_a_new_image),
        TEST(a_notice_does_not_cost_the_next_edge),
        TEST(responses_reach_their_requester_and_end_with_it),
        TEST(named_a_publisher_that_is_no_requester_is_reported),
        TEST(revoke_on_close),
        TEST(a_subscription_has_its_own_handler),
        TEST(channels_are_resolved),
        TEST(counters_are_found),
        TEST(errors_are_results_and_are_logged),
        TEST(named_lossy_gaps_are_reported_and_flushed),
        TEST(owners_end_in_any_order),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
