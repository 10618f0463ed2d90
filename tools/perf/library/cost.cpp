/* cost [ROUNDS]: times the same loops on ramjet.h and on ramjet.hpp, over IPC on the driver in
 * $AERON_DIR, and prints each one's median time for a message. Under `valgrind --tool=callgrind` it
 * also writes a file for each loop's last round, with the number of its instructions. */
#include <valgrind/callgrind.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "include/ramjet.hpp"

extern "C" {
#include "tools/perf/library/c_loops.h"
}

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/* They are no more inlined into their caller than the C ones can be. */
#define LOOP __attribute__((noinline)) int

namespace
{

LOOP offer(ramjet::PublicationView publication, const char *message)
{
    int count = 0;
    while (count < COST_MESSAGES && publication.offer(message, COST_LENGTH)) {
        count++;
    }
    return count;
}

LOOP claim_by_lambda(ramjet::PublicationView publication, const char *message)
{
    auto fill = [&](std::byte *data) { std::memcpy(data, message, COST_LENGTH); };
    int count = 0;
    while (count < COST_MESSAGES && publication.claim(COST_LENGTH, fill)) {
        count++;
    }
    return count;
}

LOOP claim_by_object(ramjet::PublicationView publication, const char *message)
{
    int count = 0;
    for (; count < COST_MESSAGES; count++) {
        auto claim = publication.claim(COST_LENGTH);
        if (!claim) {
            break;
        }
        std::memcpy(claim.data(), message, COST_LENGTH);
        claim.commit();
    }
    return count;
}

LOOP offer_batches(ramjet::PublicationView publication, const char *message)
{
    iovec batch[COST_BATCH];
    std::fill_n(batch, COST_BATCH, ramjet::part(message, COST_LENGTH));
    int count = 0;
    while (count < COST_MESSAGES && publication.offer_batch(batch)) {
        count += COST_BATCH;
    }
    return count;
}

/* No handler is declared noexcept. */
LOOP poll(ramjet::SubscriptionView subscription)
{
    std::size_t total = 0;
    while (subscription.poll([&](ramjet::Fragment message) { total += message.size(); },
                             COST_BATCH) > 0) {
    }
    return static_cast<int>(total / COST_LENGTH);
}

LOOP poll_controlled(ramjet::SubscriptionView subscription)
{
    std::size_t total = 0;
    auto add = [&](ramjet::Fragment message) {
        total += message.size();
        return ramjet::Action::proceed;
    };
    while (subscription.poll(add, COST_BATCH) > 0) {
    }
    return static_cast<int>(total / COST_LENGTH);
}

LOOP poll_empty(ramjet::SubscriptionView subscription)
{
    std::size_t total = 0;
    auto add = [&](ramjet::Fragment message) { total += message.size(); };
    int count = 0;
    while (count < COST_MESSAGES && subscription.poll(add, COST_BATCH) == 0) {
        count++;
    }
    return count;
}

class Bench
{
  public:
    explicit Bench(int rounds) : rounds_(rounds) {}

    template <class Loop>
    void offering(const char *name, int (*c_loop)(rj_publication *, const char *), Loop cpp_loop)
    {
        compare(
            name, false, [&] { return c_loop(publication_.get(), message_); },
            [&] { return cpp_loop(publication_, message_); });
    }

    template <class Loop>
    void polling(const char *name, bool is_filled, int (*c_loop)(rj_subscription *), Loop cpp_loop)
    {
        compare(
            name, is_filled, [&] { return c_loop(subscription_.get()); },
            [&] { return cpp_loop(subscription_); });
    }

  private:
    void prepare(bool is_filled)
    {
        auto deadline = Clock::now() + 30s;
        while (!subscription_.is_connected() || cost_c_poll(subscription_.get()) > 0 ||
               publication_.limit() - publication_.position() <=
                   2 * COST_MESSAGES * (COST_LENGTH + 32)) {
            if (Clock::now() > deadline) {
                throw std::runtime_error("gave up waiting for room in the log");
            }
            client_.do_work();
            std::this_thread::yield();
        }
        client_.do_work();
        if (is_filled) {
            cost_c_offer(publication_.get(), message_);
        }
    }

    template <class Loop>
    double time(const std::string &label, bool is_last, bool is_filled, Loop loop)
    {
        prepare(is_filled);
        auto start = Clock::now();
        CALLGRIND_ZERO_STATS;
        int count = loop();
        if (is_last) {
            CALLGRIND_DUMP_STATS_AT(label.c_str());
        }
        std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
        if (count != COST_MESSAGES) {
            throw std::runtime_error(label + " handled " + std::to_string(count) + " messages");
        }
        return elapsed.count() / COST_MESSAGES;
    }

    static double median(std::vector<double> &times)
    {
        std::sort(times.begin(), times.end());
        return times[times.size() / 2];
    }

    /* The two take turns to go first. */
    template <class C, class Cpp>
    void compare(const std::string &name, bool is_filled, C c_loop, Cpp cpp_loop)
    {
        std::vector<double> c_times;
        std::vector<double> cpp_times;
        for (int turn = 0; turn < 2 * rounds_; turn++) {
            bool is_last = turn / 2 == rounds_ - 1;
            if (__builtin_parity(static_cast<unsigned>(turn)) == 0) {
                c_times.push_back(time("C " + name, is_last, is_filled, c_loop));
            } else {
                cpp_times.push_back(time("C++ " + name, is_last, is_filled, cpp_loop));
            }
        }
        std::printf("%-20s C %6.2f ns   C++ %6.2f ns\n", name.c_str(), median(c_times),
                    median(cpp_times));
    }

    int rounds_;
    char message_[COST_LENGTH] = "a message";
    ramjet::Client client_ =
        ramjet::Client::connect(RJ_CLIENT_OPTIONS(.is_application_driven = true), 10s).value();
    ramjet::Subscription subscription_ = client_.add_subscription("aeron:ipc", 7100, 10s).value();
    ramjet::Publication publication_ =
        client_.add_exclusive_publication("aeron:ipc?term-length=1m|sparse=false", 7100, 10s)
            .value();
};

} // namespace

int main(int argc, char **argv)
{
    try {
        int rounds = argc > 1 ? std::atoi(argv[1]) : 2001;
        if (rounds < 1 || argc > 2) {
            throw std::runtime_error("usage: cost [ROUNDS]");
        }
        Bench bench(rounds);
        bench.offering("offer", cost_c_offer, offer);
        bench.offering("claim, by lambda", cost_c_claim, claim_by_lambda);
        bench.offering("claim, by object", cost_c_claim, claim_by_object);
        bench.offering("batch of 16", cost_c_batch, offer_batches);
        bench.polling("poll", true, cost_c_poll, poll);
        bench.polling("controlled poll", true, cost_c_poll_controlled, poll_controlled);
        bench.polling("empty poll", false, cost_c_poll_empty, poll_empty);
        return EXIT_SUCCESS;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return EXIT_FAILURE;
    }
}
