/* order_gateway [REQUEST_ADDRESS RESPONSE_ADDRESS]: a gateway acknowledges each trader's orders on
 * a stream of that trader's own, and cancels what a trader leaves behind. Two traders, which would
 * be other programs, are threads here. With no addresses it uses IPC. It needs no exceptions. */
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <map>
#include <thread>

#include <ramjet.hpp>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace
{

constexpr int trader_count = 2;
constexpr std::int64_t orders_each = 100;
constexpr std::int64_t largest_quantity = 90;
constexpr auto patience = 20s;

struct Order {
    std::int64_t id;
    std::int64_t quantity;
};

struct Acknowledgement {
    std::int64_t order_id;
    std::int64_t is_accepted;
};

template <class Value> bool is_well(const ramjet::Result<Value> &result)
{
    if (!result) {
        std::fprintf(stderr, "%s: %s\n", result.error().name(), result.error().what());
    }
    return static_cast<bool>(result);
}

bool give_up(const char *awaited)
{
    std::fprintf(stderr, "gave up waiting for %s\n", awaited);
    return false;
}

/* It spins, as a trader with a core of its own would. */
bool trade(const ramjet::Service &service)
{
    auto client = ramjet::Client::connect(patience);
    if (!is_well(client)) {
        return false;
    }
    auto gateway = client->add_requester(service, patience);
    if (!is_well(gateway)) {
        return false;
    }
    std::int64_t sent = 0;
    std::int64_t answered = 0;
    std::int64_t accepted = 0;
    auto on_answer = [&](ramjet::Fragment message) {
        Acknowledgement answer{};
        std::memcpy(&answer, message.data(), std::min(message.size(), sizeof(answer)));
        answered += answer.order_id == answered + 1;
        accepted += answer.is_accepted;
    };
    for (auto deadline = Clock::now() + patience; answered < orders_each;
         std::this_thread::yield()) {
        if (sent < orders_each) {
            if (auto claim = gateway->requests.claim(sizeof(Order))) {
                sent++;
                Order order{sent, sent};
                std::memcpy(claim.data(), &order, sizeof(order));
                claim.commit();
            }
        }
        gateway->responses.poll(on_answer, 10);
        if (Clock::now() > deadline) {
            return give_up("the gateway");
        }
    }
    std::printf("%" PRId64 " of %" PRId64 " orders accepted\n", accepted, answered);
    return true;
}

class Gateway
{
  public:
    /* A trader that is slow to read holds up only its own orders. */
    ramjet::Action operator()(ramjet::Fragment message)
    {
        Order order{};
        std::memcpy(&order, message.data(), std::min(message.size(), sizeof(order)));
        Acknowledgement answer{order.id, order.quantity > 0 && order.quantity <= largest_quantity};
        ramjet::Offer offer = message.image().respond(&answer, sizeof(answer));
        if (offer.result() == RJ_OFFER_BACK_PRESSURED) {
            return ramjet::Action::abort;
        }
        open_orders_[message.image().id()] += offer && answer.is_accepted != 0;
        return ramjet::Action::proceed;
    }

    void operator()(const ramjet::Notice &notice)
    {
        if (notice.kind == RJ_NOTICE_IMAGE_UNAVAILABLE) {
            auto trader = open_orders_.extract(ramjet::ImageView(notice.image).id());
            std::printf("a trader has left: %d orders cancelled\n", trader ? trader.mapped() : 0);
            departures_++;
        } else if (notice.error != nullptr) {
            std::fprintf(stderr, "%s\n", notice.error->message);
        }
    }

    bool is_done() const { return departures_ == trader_count; }

  private:
    std::map<std::int64_t, int> open_orders_; /* by image */
    int departures_ = 0;
};

/* The client has no thread, so notices come in this one, and the gateway needs no lock. */
bool serve(const ramjet::Service &service)
{
    Gateway gateway;
    ramjet::Options options;
    options.name = "order gateway";
    options.is_application_driven = true;
    auto client = ramjet::Client::connect(options, patience);
    if (!is_well(client)) {
        return false;
    }
    auto orders = client->add_responder(service, gateway, patience);
    auto waiter = client->add_waiter();
    if (!is_well(orders) || !is_well(waiter) || !is_well(waiter->add(orders.value()))) {
        return false;
    }
    for (auto deadline = Clock::now() + patience; !gateway.is_done(); client->do_work()) {
        if (!is_well(waiter->wait(deadline - Clock::now()))) {
            return false;
        }
        orders->poll(gateway, 10);
        if (Clock::now() > deadline) {
            return give_up("the traders");
        }
    }
    return true;
}

} // namespace

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): it is built without them
{
    ramjet::Service service{nullptr, nullptr, 3001, 3002, "term-length=64k"};
    if (argc == 3) {
        service.request_address = argv[1];
        service.response_address = argv[2];
    } else if (argc != 1) {
        std::fputs("usage: order_gateway [REQUEST_ADDRESS RESPONSE_ADDRESS]\n", stderr);
        return 2;
    }
    std::atomic<int> content_traders = 0;
    std::thread traders[trader_count];
    for (auto &trader : traders) {
        trader = std::thread([&] { content_traders += trade(service); });
    }
    bool has_served = serve(service);
    for (auto &trader : traders) {
        trader.join();
    }
    return has_served && content_traders == trader_count ? EXIT_SUCCESS : EXIT_FAILURE;
}
