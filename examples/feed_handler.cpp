/* A feed handler: it reads an exchange's quotes from UDP, checks their sequence, and passes each
 * change of the best prices to local strategies over IPC. It sleeps in epoll between bursts. The
 * exchange and a strategy, which would be other programs, are threads here. */
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <future>
#include <iostream>
#include <stdexcept>
#include <thread>

#include <ramjet.hpp>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace
{

constexpr std::int32_t quote_stream = 2001;
constexpr std::int32_t book_stream = 2002;
constexpr std::uint64_t quote_count = 10'000;
constexpr auto patience = 10s;

struct Quote {
    std::uint64_t sequence;
    std::uint32_t instrument;
    std::int64_t bid;
    std::int64_t ask;
};

template <class Condition> void await(const char *what, Condition condition)
{
    for (auto deadline = Clock::now() + patience; !condition(); std::this_thread::yield()) {
        if (Clock::now() > deadline) {
            throw std::runtime_error(std::string("gave up waiting for ") + what);
        }
    }
}

template <class Attempt> void send(Attempt attempt)
{
    ramjet::Offer offer(0);
    await("a subscriber, or room", [&] { return !(offer = attempt()).may_retry(); });
    if (!offer) {
        throw std::runtime_error(offer.name());
    }
}

Quote decode(ramjet::Fragment message)
{
    Quote quote;
    if (message.size() != sizeof(quote)) {
        throw std::runtime_error("a quote has the wrong length");
    }
    std::memcpy(&quote, message.data(), sizeof(quote));
    return quote;
}

/* Ten quotes to a batch, which then share a datagram. Each price is quoted twice. */
void run_exchange(const ramjet::Client &client, const std::string &channel)
{
    auto feed = client.add_exclusive_publication(channel, quote_stream, patience).value();
    std::array<Quote, 10> quotes{};
    std::array<iovec, 10> batch{};
    for (std::uint64_t sequence = 0; sequence < quote_count;) {
        for (std::uint32_t instrument = 0; instrument < quotes.size(); instrument++) {
            auto price = static_cast<std::int64_t>(1000 + sequence / 20);
            quotes[instrument] = {sequence++, instrument, price, price + 1};
            batch[instrument] = ramjet::part(&quotes[instrument], sizeof(Quote));
        }
        send([&] { return feed.offer_batch(batch); });
    }
    feed.flush(ramjet::Flush::sent, patience).value();
}

void run_strategy(const ramjet::Client &client, const ramjet::Subscription &book)
{
    auto waiter = client.add_waiter().value();
    waiter.add(book).value();
    for (std::uint64_t seen = 0; seen < quote_count / 2;) {
        if (waiter.wait(patience).value() == 0) {
            throw std::runtime_error("the book has gone silent");
        }
        book.poll([&](ramjet::Fragment) { seen++; }, 100);
    }
}

class FeedHandler
{
  public:
    explicit FeedHandler(ramjet::Publication book) : book_(std::move(book)) {}

    void operator()(ramjet::Fragment message)
    {
        Quote quote = decode(message);
        gaps_ += quote.sequence != next_sequence_;
        next_sequence_ = quote.sequence + 1;
        Quote &best = best_.at(quote.instrument);
        if (quote.bid != best.bid || quote.ask != best.ask) {
            best = quote;
            changes_++;
            send([&] { return book_.offer(&best, sizeof(best)); });
        }
    }

    bool is_done() const { return next_sequence_ == quote_count; }

    void finish() const
    {
        book_.flush(ramjet::Flush::received, patience).value();
        std::cout << next_sequence_ << " quotes, " << gaps_ << " gaps, " << changes_
                  << " changes\n";
    }

  private:
    ramjet::Publication book_;
    std::array<Quote, 10> best_{};
    std::uint64_t next_sequence_ = 0;
    int gaps_ = 0;
    int changes_ = 0;
};

void run()
{
    auto client = ramjet::Client::connect(patience).value();
    auto quotes =
        client.add_subscription("aeron:udp?endpoint=127.0.0.1:0", quote_stream, patience).value();
    auto book = client.add_subscription("aeron:ipc", book_stream, patience).value();
    FeedHandler handler(
        client.add_exclusive_publication("aeron:ipc", book_stream, patience).value());

    std::string channel;
    await("a port", [&] { return !(channel = quotes.resolved_channel().value_or("")).empty(); });
    auto exchange = std::async(std::launch::async, run_exchange, std::cref(client), channel);
    auto strategy =
        std::async(std::launch::async, run_strategy, std::cref(client), std::cref(book));

    auto waiter = client.add_waiter(200us).value();
    waiter.add(quotes).value();
    int events = epoll_create1(EPOLL_CLOEXEC);
    epoll_event event{EPOLLIN, {}};
    epoll_ctl(events, EPOLL_CTL_ADD, waiter.descriptor().value(), &event);
    while (!handler.is_done()) {
        if (epoll_wait(events, &event, 1, std::chrono::milliseconds(patience).count()) == 0) {
            throw std::runtime_error("the feed has gone silent");
        }
        waiter.wait(0s, [&](ramjet::SubscriptionView ready) { ready.poll(handler, 100); }).value();
    }
    close(events);
    exchange.get();
    handler.finish();
    strategy.get();
}

} // namespace

int main()
{
    try {
        run();
        return EXIT_SUCCESS;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return EXIT_FAILURE;
    }
}
