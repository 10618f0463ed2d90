/* C++17 classes for libramjet. Each member is the call of the same name in ramjet.h, which has the
 * rules; get() gives the C handle. This header tells only what differs.
 *
 *     using namespace std::chrono_literals;
 *     auto client = ramjet::Client::connect(5s).value();
 *     auto subscription = client.add_subscription("aeron:ipc", 1, 5s).value();
 *     auto publication = client.add_exclusive_publication("aeron:ipc", 1, 5s).value();
 *     if (auto claim = publication.claim(5)) {
 *         std::memcpy(claim.data(), "hello", 5);
 *         claim.commit();
 *     }
 *     subscription.poll([](ramjet::Fragment message) { std::cout << message.text(); }, 10);
 *
 * Owners. Client, Publication, Subscription, Image, Counter, Waiter and Pending can be moved but
 * not copied, and close themselves without waiting for the driver. They may end in any order: the
 * end of the Client closes it, and its memory stays until its last owner has gone, which must not
 * be inside a handler. An owner that is empty (new, moved from or closed) is false, and can only be
 * assigned to, closed or destroyed. A class whose name ends in View owns nothing.
 *
 * Errors. A call that can fail returns a Result. Only Result::value() throws; with -fno-exceptions
 * it prints the error and aborts. Offers and claims return an Offer, and never throw.
 *
 * Handlers are any callable. They are called directly, and are never copied or put on the heap.
 * What a poll's handler throws comes out of the poll, which has then consumed that message and no
 * later one. What a visitor throws ends the visit, and comes out of it. A notice handler has no
 * caller, so what it throws is printed to stderr. It is held by reference, and must outlive its
 * owners. */
#ifndef RAMJET_HPP
#define RAMJET_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "ramjet.h"

namespace ramjet
{

/* ---- Arguments and results ------------------------------------------------------------------- */

/* Any std::chrono duration. A negative one is 0, and one that is too long is for ever. */
class Timeout
{
  public:
    template <class Count, class Period>
    constexpr Timeout(std::chrono::duration<Count, Period> duration) noexcept
    {
        using Wide = std::chrono::duration<double, std::nano>;
        if (Wide(duration).count() >= 9e18) {
            ns_ = RJ_CLIENT_FOREVER;
        } else if (Wide(duration).count() > 0) {
            ns_ = std::chrono::ceil<std::chrono::nanoseconds>(duration).count();
        }
    }
    constexpr std::int64_t ns() const noexcept { return ns_; }

  private:
    std::int64_t ns_ = 0;
};

inline constexpr Timeout forever = std::chrono::nanoseconds::max();

/* A channel, label or reason, for the length of one call. */
class Text
{
  public:
    Text(const char *text) noexcept : text_(text) {}
    Text(const std::string &text) noexcept : text_(text.c_str()) {}
    const char *c_str() const noexcept { return text_; }

  private:
    const char *text_;
};

/* One part of a message, or one message of a batch. */
inline iovec part(const void *data, std::size_t length) noexcept
{
    return {const_cast<void *>(data), length};
}

inline iovec part(std::string_view text) noexcept
{
    return part(text.data(), text.size());
}

class Error : public std::exception
{
  public:
    explicit Error(const rj_error &details) noexcept : details_(details) {}
    const char *what() const noexcept override { return details_.message; }
    rj_error_code code() const noexcept { return details_.code; }
    const char *name() const noexcept { return rj_error_name(details_.code); }
    const rj_error &details() const noexcept { return details_; }

  private:
    rj_error details_;
};

/* The result of an offer or a claim: true if it succeeded. */
class Offer
{
  public:
    constexpr explicit Offer(std::int64_t result) noexcept : result_(result) {}
    constexpr explicit operator bool() const noexcept { return result_ >= 0; }
    constexpr std::int64_t result() const noexcept { return result_; } /* or an RJ_OFFER_ code */
    bool may_retry() const noexcept { return rj_offer_may_retry(result_); }
    const char *name() const noexcept { return rj_offer_name(result_); }

  private:
    std::int64_t result_;
};

enum class Action {
    proceed = RJ_FRAGMENT_CONTINUE,
    commit = RJ_FRAGMENT_COMMIT,
    stop = RJ_FRAGMENT_BREAK,
    abort = RJ_FRAGMENT_ABORT,
};

enum class Flush {
    sent = RJ_FLUSH_SENT,
    received = RJ_FLUSH_RECEIVED,
};

using Notice = rj_client_notice;
using Block = rj_block;
using Service = rj_service;
using CounterReading = rj_client_counter_reading;

/* The rest differs with -fno-exceptions, and one program may have files of both kinds. */
#ifdef __cpp_exceptions
inline namespace with_exceptions
#else
inline namespace without_exceptions
#endif
{

namespace detail
{

#ifdef __cpp_exceptions
[[noreturn]] inline void raise(const Error &error)
{
    throw Error(error);
}

/* Keeps an exception out of C code that is not ready for one. */
class Shield
{
  public:
    template <class Call> void run(Call call) noexcept
    {
        try {
            if (!thrown_) {
                call();
            }
        } catch (...) {
            thrown_ = std::current_exception();
        }
    }
    void rethrow() const
    {
        if (thrown_) {
            std::rethrow_exception(thrown_);
        }
    }
    void print() const noexcept
    {
        try {
            rethrow();
        } catch (const std::exception &exception) {
            std::fprintf(stderr, "libramjet: a notice handler threw: %s\n", exception.what());
        } catch (...) {
            std::fputs("libramjet: a notice handler threw\n", stderr);
        }
    }

  private:
    std::exception_ptr thrown_;
};
#else
[[noreturn]] inline void raise(const Error &error)
{
    std::fprintf(stderr, "libramjet: %s: %s\n", error.name(), error.what());
    std::abort();
}

struct Shield {
    template <class Call> void run(Call call) noexcept { call(); }
    void rethrow() const noexcept {}
    void print() const noexcept {}
};
#endif

} // namespace detail

/* A value, or the error in its place: true if it has the value. */
template <class Value = void> class [[nodiscard]] Result
{
  public:
    Result(Value value) noexcept : state_(std::in_place_index<0>, std::move(value)) {}
    Result(const rj_error &error) noexcept : state_(std::in_place_index<1>, error) {}
    explicit operator bool() const noexcept { return state_.index() == 0; }

    /* Only if it is false. */
    const Error &error() const noexcept { return *std::get_if<1>(&state_); }

    Value &value() &
    {
        Value *found = std::get_if<0>(&state_);
        if (found == nullptr) {
            detail::raise(error());
        }
        return *found;
    }
    const Value &value() const & { return const_cast<Result *>(this)->value(); }
    Value value() && { return std::move(value()); }
    Value *operator->() { return &value(); }
    const Value *operator->() const { return &value(); }

  private:
    std::variant<Value, Error> state_;
};

template <> class [[nodiscard]] Result<void>
{
  public:
    Result() noexcept {}
    Result(const rj_error &error) noexcept : error_(std::in_place, error) {}
    explicit operator bool() const noexcept { return !error_; }
    const Error &error() const noexcept { return *error_; }
    void value() const
    {
        if (error_) {
            detail::raise(*error_);
        }
    }

  private:
    std::optional<Error> error_;
};

class Fragment;
class Client;
template <class Value = void> class Pending;

/* ---- Plumbing -------------------------------------------------------------------------------- */

namespace detail
{

using SharedClient = std::shared_ptr<rj_client>;

/* Each calls a C function whose last parameter is its error. */
template <class Function, class... Arguments>
Result<> succeed(Function function, Arguments... arguments)
{
    rj_error error;
    return function(arguments..., &error) ? Result<>() : Result<>(error);
}

template <class Function, class... Arguments> auto count(Function function, Arguments... arguments)
{
    rj_error error;
    auto number = function(arguments..., &error);
    using Counted = Result<decltype(number)>;
    return number >= 0 ? Counted(number) : Counted(error);
}

template <class Made, class Function, class... Arguments>
Result<Made> make(const SharedClient &client, Function function, Arguments... arguments)
{
    rj_error error;
    auto *handle = function(arguments..., &error);
    return handle != nullptr ? Result<Made>(Made(client, handle)) : Result<Made>(error);
}

/* A handler as a C context, and back. It may be a function. */
template <class Handler> void *context_of(Handler &handler) noexcept
{
    if constexpr (std::is_function_v<Handler>) {
        return reinterpret_cast<void *>(&handler);
    } else {
        return const_cast<std::remove_const_t<Handler> *>(std::addressof(handler));
    }
}

template <class Handler> Handler &handler_at(void *context) noexcept
{
    return *reinterpret_cast<std::remove_reference_t<Handler> *>(context);
}

template <class Handler, class Shown, class Given> void call(void *context, const Given *given)
{
    handler_at<Handler>(context)(static_cast<Shown>(*given));
}

template <class Handler> constexpr bool is_controller()
{
    using Returned = std::invoke_result_t<Handler &, Fragment>;
    static_assert(std::is_void_v<Returned> || std::is_same_v<Returned, Action>,
                  "a handler returns nothing, or a ramjet::Action");
    return !std::is_void_v<Returned>;
}

template <class Handler, class Shown = Fragment>
rj_fragment_action control(void *context, const rj_fragment *fragment)
{
    if constexpr (is_controller<Handler>()) {
        return static_cast<rj_fragment_action>(handler_at<Handler>(context)(Shown(*fragment)));
    } else {
        handler_at<Handler>(context)(Shown(*fragment));
        return RJ_FRAGMENT_CONTINUE;
    }
}

/* A handler that returns an Action makes it a controlled poll. */
template <auto plain, auto controlled, class Handle, class Handler, class... Limits>
int poll(Handle *handle, Handler &handler, Limits... limits)
{
    if constexpr (is_controller<Handler>()) {
        return controlled(handle, control<Handler>, context_of(handler), limits...);
    } else {
        return plain(handle, call<Handler, Fragment, rj_fragment>, context_of(handler), limits...);
    }
}

template <class Handler> void notify(void *context, const Notice *notice) noexcept
{
    Shield shield;
    shield.run([&] { handler_at<Handler>(context)(*notice); });
    shield.print();
}

/* `start` is given the C visitor and its context. */
template <class Item, class Visitor, class Start> auto visit(Visitor &visitor, Start start)
{
    Shield shield;
    auto shielded = [&](const Item &item) { shield.run([&] { visitor(item); }); };
    auto result = start(call<decltype(shielded), const Item &, Item>, context_of(shielded));
    shield.rethrow();
    return result;
}

template <class Handle>
std::vector<std::string> addresses(int (*list)(Handle *, rj_client_address *, int), Handle *handle)
{
    std::vector<rj_client_address> found;
    std::size_t size = 1;
    while (size > found.size()) {
        found.resize(size);
        size = static_cast<std::size_t>(list(handle, found.data(), static_cast<int>(size)));
    }
    std::vector<std::string> texts(size);
    for (std::size_t at = 0; at < size; at++) {
        texts[at] = found[at].text;
    }
    return texts;
}

template <class Handle> class View
{
  public:
    View() noexcept = default;
    explicit View(Handle *handle) noexcept : handle_(handle) {}
    Handle *get() const noexcept { return handle_; }
    explicit operator bool() const noexcept { return handle_ != nullptr; }
    friend bool operator==(View one, View other) noexcept { return one.get() == other.get(); }
    friend bool operator!=(View one, View other) noexcept { return one.get() != other.get(); }

  protected:
    Handle *handle_ = nullptr;
};

template <class Handle, auto close_async> void close_soon(Handle *handle)
{
    rj_request_release(close_async(handle, nullptr));
}

/* `Base` is a View of the handle. */
template <class Base, class Handle> class Owner : public Base
{
  public:
    Owner() noexcept = default;
    Owner(Owner &&other) noexcept { *this = std::move(other); }
    Owner &operator=(Owner &&other) noexcept
    {
        if (this != &other) {
            reset();
            this->handle_ = std::exchange(other.handle_, nullptr);
            client_ = std::move(other.client_);
            end_ = other.end_;
        }
        return *this;
    }
    ~Owner() { reset(); }

    /* Closes it as its end would. */
    void reset() noexcept
    {
        if (this->handle_ != nullptr) {
            end_(std::exchange(this->handle_, nullptr));
        }
        client_.reset();
    }

  protected:
    Owner(SharedClient client, Handle *handle, void (*end)(Handle *)) noexcept
        : Base(handle), client_(std::move(client)), end_(end)
    {
    }

    template <class Close> Result<> close_by(Close close, Timeout timeout)
    {
        SharedClient kept = std::move(client_);
        return succeed(close, std::exchange(this->handle_, nullptr), timeout.ns());
    }

    SharedClient client_;
    void (*end_)(Handle *) = nullptr;
};

} // namespace detail

/* ---- Publications ---------------------------------------------------------------------------- */

/* Room in the log, if it is true. Unless it is committed, it is aborted at its end, which must come
 * before that of its publication. */
class [[nodiscard]] Claim
{
  public:
    Claim(rj_publication *publication, std::size_t length) noexcept
        : result_(rj_publication_claim(publication, length, &claim_))
    {
    }
    Claim(Claim &&other) noexcept { take(other); }
    Claim &operator=(Claim &&other) noexcept
    {
        if (this != &other) {
            abort();
            take(other);
        }
        return *this;
    }
    ~Claim() { abort(); }

    explicit operator bool() const noexcept { return result_ >= 0; }

    /* Its position, or why it failed. Once it has ended, RJ_OFFER_CLOSED. */
    Offer offer() const noexcept { return Offer(result_); }

    /* Only while it is true. */
    std::byte *data() const noexcept { return static_cast<std::byte *>(claim_.data); }
    std::size_t size() const noexcept { return claim_.length; }
    void set_reserved_value(std::int64_t value) noexcept { claim_.reserved_value = value; }

    /* Both do nothing if it is false. */
    void commit() noexcept { end(rj_claim_commit); }
    void abort() noexcept { end(rj_claim_abort); }

  private:
    void end(void (*how)(const rj_claim *)) noexcept
    {
        if (result_ >= 0) {
            how(&claim_);
            result_ = RJ_OFFER_CLOSED;
        }
    }
    void take(Claim &other) noexcept
    {
        result_ = other.result_;
        if (other) {
            claim_ = other.claim_;
            other.result_ = RJ_OFFER_CLOSED;
        }
    }

    rj_claim claim_;
    std::int64_t result_ = RJ_OFFER_CLOSED;
};

/* The same for a batch of up to `capacity` messages, which are committed or aborted together. */
template <std::size_t capacity> class [[nodiscard]] ClaimBatch
{
  public:
    ClaimBatch(rj_publication *publication, const std::size_t *lengths, std::size_t count) noexcept
    {
        if (count <= capacity) {
            for (std::size_t at = 0; at < count; at++) {
                claims_[at].length = lengths[at];
            }
            result_ = rj_publication_claim_batch(publication, claims_, count);
            count_ = result_ >= 0 ? count : 0;
        }
    }
    ClaimBatch(ClaimBatch &&other) noexcept
        : count_(std::exchange(other.count_, 0)),
          result_(std::exchange(other.result_, RJ_OFFER_CLOSED))
    {
        std::uninitialized_copy_n(other.claims_, count_, claims_);
    }
    ClaimBatch &operator=(ClaimBatch &&) = delete;
    ~ClaimBatch() { abort(); }

    explicit operator bool() const noexcept { return result_ >= 0; }
    Offer offer() const noexcept { return Offer(result_); }
    std::size_t size() const noexcept { return count_; }
    rj_claim &operator[](std::size_t index) noexcept { return claims_[index]; }
    rj_claim *begin() noexcept { return claims_; }
    rj_claim *end() noexcept { return claims_ + count_; }

    void commit() noexcept
    {
        rj_claim_commit_batch(claims_, std::exchange(count_, 0));
        abort();
    }
    void abort() noexcept
    {
        while (count_ > 0) {
            rj_claim_abort(&claims_[--count_]);
        }
        result_ = result_ >= 0 ? std::int64_t{RJ_OFFER_CLOSED} : result_;
    }

  private:
    rj_claim claims_[capacity];
    std::size_t count_ = 0;
    std::int64_t result_ = RJ_OFFER_TOO_LONG;
};

class PublicationView : public detail::View<rj_publication>
{
  public:
    using View::View;

    [[nodiscard]] Offer offer(const void *message, std::size_t length) const noexcept
    {
        return Offer(rj_publication_offer(handle_, message, length));
    }
    [[nodiscard]] Offer offer(std::string_view message) const noexcept
    {
        return offer(message.data(), message.size());
    }

    /* `Parts` is a braced list of part(), or any array or vector of iovec. */
    template <class Parts = std::initializer_list<iovec>>
    [[nodiscard]] Offer offer_vector(const Parts &parts,
                                     std::int64_t reserved_value = 0) const noexcept
    {
        return Offer(rj_publication_offer_vector(handle_, std::data(parts), std::size(parts),
                                                 reserved_value));
    }
    template <class Parts = std::initializer_list<iovec>, class Supplier>
    [[nodiscard]] Offer offer_supplied(const Parts &parts, Supplier &&supplier) const noexcept
    {
        static_assert(
            std::is_nothrow_invocable_r_v<std::int64_t, Supplier &, const void *, std::size_t>,
            "a supplier runs inside the offer, and must be noexcept");
        auto supply = [](void *context, const void *data, std::size_t length) -> std::int64_t {
            return detail::handler_at<Supplier>(context)(data, length);
        };
        return Offer(rj_publication_offer_supplied(handle_, std::data(parts), std::size(parts),
                                                   supply, detail::context_of(supplier)));
    }
    template <class Parts = std::initializer_list<iovec>>
    [[nodiscard]] Offer offer_batch(const Parts &messages) const noexcept
    {
        return offer_batch(std::data(messages), std::size(messages));
    }
    [[nodiscard]] Offer offer_batch(const iovec *messages, std::size_t count) const noexcept
    {
        return Offer(rj_publication_offer_batch(handle_, messages, count));
    }
    [[nodiscard]] Offer offer_block(const void *block, std::size_t length) const noexcept
    {
        return Offer(rj_publication_offer_block(handle_, block, length));
    }
    [[nodiscard]] Offer append_padding(std::size_t length) const noexcept
    {
        return Offer(rj_publication_append_padding(handle_, length));
    }

    Claim claim(std::size_t length) const noexcept { return {handle_, length}; }

    /* Claims, calls fill(std::byte *), and commits; or aborts if that throws. */
    template <class Fill> [[nodiscard]] Offer claim(std::size_t length, Fill &&fill) const
    {
        rj_claim room;
        Offer claimed(rj_publication_claim(handle_, length, &room));
        if (claimed) {
            auto abort = [](const rj_claim *open) { rj_claim_abort(open); };
            std::unique_ptr<rj_claim, decltype(abort)> guard(&room, abort);
            fill(static_cast<std::byte *>(room.data));
            rj_claim_commit(guard.release());
        }
        return claimed;
    }

    template <std::size_t capacity>
    ClaimBatch<capacity> claim_batch(const std::size_t (&lengths)[capacity],
                                     std::size_t count = capacity) const noexcept
    {
        return {handle_, lengths, count};
    }

    Result<> flush(Flush level, Timeout timeout) const
    {
        return detail::succeed(rj_publication_flush, handle_, static_cast<rj_flush_level>(level),
                               timeout.ns());
    }

    bool is_connected() const noexcept { return rj_publication_is_connected(handle_); }
    std::int64_t position() const noexcept { return rj_publication_position(handle_); }
    std::int64_t limit() const noexcept { return rj_publication_limit(handle_); }
    const char *channel() const noexcept { return rj_publication_channel(handle_); }
    std::int32_t stream_id() const noexcept { return rj_publication_stream_id(handle_); }
    std::int32_t session_id() const noexcept { return rj_publication_session_id(handle_); }
    std::int32_t generation() const noexcept { return rj_publication_generation(handle_); }
    std::int64_t registration_id() const noexcept
    {
        return rj_publication_registration_id(handle_);
    }
    std::int64_t original_registration_id() const noexcept
    {
        return rj_publication_original_registration_id(handle_);
    }
    std::int32_t initial_term_id() const noexcept
    {
        return rj_publication_initial_term_id(handle_);
    }
    std::int32_t term_length() const noexcept { return rj_publication_term_length(handle_); }
    std::size_t max_message() const noexcept { return rj_publication_max_message(handle_); }
    std::size_t max_claim() const noexcept { return rj_publication_max_claim(handle_); }
    rj_client_channel_status channel_status() const noexcept
    {
        return rj_publication_channel_status(handle_);
    }
    std::vector<std::string> local_addresses() const
    {
        return detail::addresses(rj_publication_local_addresses, handle_);
    }
    std::optional<Error> latest_rejection() const
    {
        rj_error latest;
        return rj_publication_rejections(handle_, &latest) > 0 ? std::optional<Error>(latest)
                                                               : std::nullopt;
    }
};

/* ---- Messages and images --------------------------------------------------------------------- */

/* Polls take a handler of Fragment. If it returns an Action, the poll is a controlled one. */
class ImageView : public detail::View<rj_image>
{
  public:
    using View::View;

    template <class Handler> int poll(Handler &&handler, int limit) const
    {
        return detail::poll<rj_image_poll, rj_image_poll_controlled>(handle_, handler, limit);
    }
    template <class Handler>
    int poll_bounded(Handler &&handler, std::int64_t bound, int limit) const
    {
        return detail::poll<rj_image_poll_bounded, rj_image_poll_bounded_controlled>(
            handle_, handler, bound, limit);
    }
    template <class Handler> int poll_fragments(Handler &&handler, int limit) const
    {
        return rj_image_poll_fragments(handle_, detail::control<Handler>,
                                       detail::context_of(handler), limit);
    }
    template <class Handler> int poll_block(Handler &&handler, int length_limit) const
    {
        return rj_image_poll_block(handle_, detail::call<Handler, const Block &, Block>,
                                   detail::context_of(handler), length_limit);
    }
    template <class Handler>
    std::int64_t peek(std::int64_t from, Handler &&handler, std::int64_t bound = INT64_MAX) const
    {
        return rj_image_peek(handle_, from, detail::control<Handler>, detail::context_of(handler),
                             bound);
    }
    [[nodiscard]] bool set_position(std::int64_t to) const noexcept
    {
        return rj_image_set_position(handle_, to);
    }

    [[nodiscard]] Offer respond(const void *message, std::size_t length) const noexcept
    {
        return Offer(rj_image_respond(handle_, message, length));
    }
    [[nodiscard]] Offer respond(std::string_view message) const noexcept
    {
        return respond(message.data(), message.size());
    }

    /* False if there is none. */
    PublicationView response_publication() const noexcept
    {
        return PublicationView(rj_image_response_publication(handle_));
    }

    Result<> reject(Text reason, Timeout timeout) const
    {
        return detail::succeed(rj_image_reject, handle_, reason.c_str(), timeout.ns());
    }

    /* It does not wait. A later failure is a notice. */
    Result<> reject_async(Text reason) const
    {
        rj_error error;
        rj_request *request = rj_image_reject_async(handle_, reason.c_str(), &error);
        Result<> result = request != nullptr ? Result<>() : Result<>(error);
        rj_request_detach(request);
        return result;
    }

    std::int64_t id() const noexcept { return rj_image_id(handle_); }
    std::int32_t session_id() const noexcept { return rj_image_session_id(handle_); }
    std::int32_t initial_term_id() const noexcept { return rj_image_initial_term_id(handle_); }
    std::int32_t term_length() const noexcept { return rj_image_term_length(handle_); }
    std::int32_t mtu() const noexcept { return rj_image_mtu(handle_); }
    const char *source() const noexcept { return rj_image_source(handle_); }
    std::int64_t join_position() const noexcept { return rj_image_join_position(handle_); }
    std::int64_t position() const noexcept { return rj_image_position(handle_); }
    std::int64_t end_position() const noexcept { return rj_image_end_position(handle_); }
    bool is_end_of_stream() const noexcept { return rj_image_is_end_of_stream(handle_); }
    bool is_revoked() const noexcept { return rj_image_is_revoked(handle_); }
    bool is_closed() const noexcept { return rj_image_is_closed(handle_); }
    std::int32_t transport_count() const noexcept { return rj_image_transport_count(handle_); }
};

/* A message, or one fragment of it. It is valid until the handler returns. */
class Fragment
{
  public:
    explicit Fragment(const rj_fragment &fragment) noexcept : fragment_(&fragment) {}
    const rj_fragment *get() const noexcept { return fragment_; }
    const std::byte *data() const noexcept
    {
        return static_cast<const std::byte *>(fragment_->data);
    }
    std::size_t size() const noexcept { return fragment_->length; }
    std::string_view text() const noexcept
    {
        return {static_cast<const char *>(fragment_->data), size()};
    }
    std::int64_t position() const noexcept { return fragment_->position; }
    std::int64_t reserved_value() const noexcept { return fragment_->reserved_value; }
    std::int32_t session_id() const noexcept { return fragment_->session_id; }
    std::int32_t stream_id() const noexcept { return fragment_->stream_id; }
    bool is_first() const noexcept { return fragment_->is_first; }
    bool is_last() const noexcept { return fragment_->is_last; }
    ImageView image() const noexcept { return ImageView(fragment_->image); }

  private:
    const rj_fragment *fragment_;
};

/* A retained image. */
class Image : public detail::Owner<ImageView, rj_image>
{
  public:
    Image() noexcept = default;
    Image(detail::SharedClient client, rj_image *retained) noexcept
        : Owner(std::move(client), retained, rj_image_release)
    {
    }
};

/* ---- Subscriptions --------------------------------------------------------------------------- */

class SubscriptionView : public detail::View<rj_subscription>
{
  public:
    using View::View;

    /* As those of an image. */
    template <class Handler> int poll(Handler &&handler, int limit) const
    {
        return detail::poll<rj_subscription_poll, rj_subscription_poll_controlled>(handle_, handler,
                                                                                   limit);
    }
    template <class Handler> int poll_fragments(Handler &&handler, int limit) const
    {
        return rj_subscription_poll_fragments(handle_, detail::control<Handler>,
                                              detail::context_of(handler), limit);
    }
    template <class Handler> int poll_blocks(Handler &&handler, int length_limit) const
    {
        return rj_subscription_poll_blocks(handle_, detail::call<Handler, const Block &, Block>,
                                           detail::context_of(handler), length_limit);
    }

    bool is_connected() const noexcept { return rj_subscription_is_connected(handle_); }
    int image_count() const noexcept { return rj_subscription_image_count(handle_); }
    const char *channel() const noexcept { return rj_subscription_channel(handle_); }
    std::int32_t stream_id() const noexcept { return rj_subscription_stream_id(handle_); }
    std::int64_t registration_id() const noexcept
    {
        return rj_subscription_registration_id(handle_);
    }
    rj_client_channel_status channel_status() const noexcept
    {
        return rj_subscription_channel_status(handle_);
    }
    std::vector<std::string> local_addresses() const
    {
        return detail::addresses(rj_subscription_local_addresses, handle_);
    }

    /* Nothing while the port is not bound. */
    std::optional<std::string> resolved_channel() const
    {
        std::string text(std::string_view(channel()).size() + sizeof("65535"), '\0');
        int length = rj_subscription_resolved_channel(handle_, text.data(), text.size());
        if (length < 0) {
            return std::nullopt;
        }
        text.resize(static_cast<std::size_t>(length));
        return text;
    }
};

class Subscription : public detail::Owner<SubscriptionView, rj_subscription>
{
  public:
    Subscription() noexcept = default;
    Subscription(detail::SharedClient client, rj_subscription *handle) noexcept
        : Owner(std::move(client), handle,
                detail::close_soon<rj_subscription, rj_subscription_close_async>)
    {
    }

    Result<> close(Timeout timeout) { return close_by(rj_subscription_close, timeout); }

    /* False if there is none. */
    Image image_at(int index) const noexcept
    {
        return {client_, rj_subscription_image_at(handle_, index)};
    }
    Image image_of_session(std::int32_t id) const noexcept
    {
        return {client_, rj_subscription_image_of_session(handle_, id)};
    }

    /* Keeps the image of a fragment or a notice. */
    Image retain(ImageView image) const noexcept
    {
        rj_image_retain(image.get());
        return {client_, image.get()};
    }

    Result<std::int64_t> add_destination(Text to, Timeout timeout) const
    {
        return detail::count(rj_subscription_add_destination, handle_, to.c_str(), timeout.ns());
    }
    Result<> remove_destination(Text to, Timeout timeout) const
    {
        return detail::succeed(rj_subscription_remove_destination, handle_, to.c_str(),
                               timeout.ns());
    }
    inline Result<Pending<std::int64_t>> add_destination_async(Text to) const;
    inline Result<Pending<>> remove_destination_async(Text to) const;
    template <class Visitor> int destinations(Visitor &&visitor) const
    {
        return detail::visit<rj_destination>(
            visitor, [&](auto... how) { return rj_subscription_destinations(handle_, how...); });
    }

  private:
    friend class Client;

    static Result<Subscription> handled(Result<Subscription> made)
    {
        if (made) {
            made->end_ = [](rj_subscription *handle) {
                rj_subscription_close(handle, RJ_CLIENT_SECONDS(10), nullptr);
            };
        }
        return made;
    }
};

class Publication : public detail::Owner<PublicationView, rj_publication>
{
  public:
    Publication() noexcept = default;
    Publication(detail::SharedClient client, rj_publication *handle) noexcept
        : Owner(std::move(client), handle,
                detail::close_soon<rj_publication, rj_publication_close_async>)
    {
    }

    Result<> close(Timeout timeout) { return close_by(rj_publication_close, timeout); }
    Result<> revoke_on_close() const
    {
        return detail::succeed(rj_publication_revoke_on_close, handle_);
    }

    /* It stays open if it cannot be revoked. */
    Result<> revoke(Timeout timeout)
    {
        Result<> marked = revoke_on_close();
        return marked ? close_by(rj_publication_revoke, timeout) : marked;
    }

    Result<std::int64_t> add_destination(Text to, Timeout timeout) const
    {
        return detail::count(rj_publication_add_destination, handle_, to.c_str(), timeout.ns());
    }
    Result<> remove_destination(Text to, Timeout timeout) const
    {
        return detail::succeed(rj_publication_remove_destination, handle_, to.c_str(),
                               timeout.ns());
    }
    Result<> remove_destination_by_id(std::int64_t id, Timeout timeout) const
    {
        return detail::succeed(rj_publication_remove_destination_by_id, handle_, id, timeout.ns());
    }
    inline Result<Pending<std::int64_t>> add_destination_async(Text to) const;
    inline Result<Pending<>> remove_destination_async(Text to) const;
    template <class Visitor> int destinations(Visitor &&visitor) const
    {
        return detail::visit<rj_destination>(
            visitor, [&](auto... how) { return rj_publication_destinations(handle_, how...); });
    }
};

struct Requester {
    Subscription responses;
    Publication requests;
};

/* ---- Counters, waiters and commands under way ------------------------------------------------ */

class Counter : public detail::Owner<detail::View<rj_client_counter>, rj_client_counter>
{
  public:
    Counter() noexcept = default;
    Counter(detail::SharedClient client, rj_client_counter *handle) noexcept
        : Owner(std::move(client), handle,
                detail::close_soon<rj_client_counter, rj_client_counter_close_async>)
    {
    }

    Result<> close(Timeout timeout) { return close_by(rj_client_counter_close, timeout); }
    std::int32_t id() const noexcept { return rj_client_counter_id(handle_); }
    std::int64_t registration_id() const noexcept
    {
        return rj_client_counter_registration_id(handle_);
    }
    std::int64_t value() const noexcept { return rj_client_counter_get(handle_); }
    void set(std::int64_t to) const noexcept { rj_client_counter_set(handle_, to); }
    void add(std::int64_t amount) const noexcept { rj_client_counter_add(handle_, amount); }
};

class Waiter : public detail::Owner<detail::View<rj_waiter>, rj_waiter>
{
  public:
    Waiter() noexcept = default;
    Waiter(detail::SharedClient client, rj_waiter *handle) noexcept
        : Owner(std::move(client), handle, rj_waiter_close)
    {
    }

    Result<> add(SubscriptionView subscription) const
    {
        return detail::succeed(rj_waiter_add, handle_, subscription.get());
    }
    void remove(SubscriptionView subscription) const noexcept
    {
        rj_waiter_remove(handle_, subscription.get());
    }
    void interrupt() const noexcept { rj_waiter_interrupt(handle_); }
    Result<int> descriptor() const { return detail::count(rj_waiter_descriptor, handle_); }

    /* 1 if any subscription is ready, else 0. */
    Result<int> wait(Timeout timeout) const
    {
        return detail::count(rj_waiter_wait, handle_, nullptr, 0, timeout.ns());
    }

    /* Calls on_ready(SubscriptionView) for up to 64 that are ready, and returns how many. That may
     * close the subscription that it is given, but no other of the waiter's. */
    template <class Handler> Result<int> wait(Timeout timeout, Handler &&on_ready) const
    {
        constexpr int capacity = 64;
        rj_subscription *ready[capacity];
        Result<int> found = detail::count(rj_waiter_wait, handle_, ready, capacity, timeout.ns());
        for (int at = 0; found && at < found.value(); at++) {
            on_ready(SubscriptionView(ready[at]));
        }
        return found;
    }
};

/* What an _async call returns: ramjet.h's request. Its end abandons an add that is not done. */
template <class Value> class Pending : public detail::Owner<detail::View<rj_request>, rj_request>
{
  public:
    Pending() noexcept = default;
    Pending(detail::SharedClient client, rj_request *handle) noexcept
        : Owner(std::move(client), handle, rj_request_release)
    {
    }

    /* Nothing while it is under way. With its result it becomes empty. */
    std::optional<Result<Value>> poll()
    {
        rj_error error;
        rj_request_state state = rj_request_poll(handle_, &error);
        if (state == RJ_REQUEST_PENDING) {
            return std::nullopt;
        }
        return conclude(state, error);
    }

    /* After the timeout the error says what holds it up, and it carries on. */
    Result<Value> wait(Timeout timeout)
    {
        rj_error error;
        rj_request_state state = rj_request_wait(handle_, timeout.ns(), &error);
        return state == RJ_REQUEST_PENDING ? Result<Value>(error) : conclude(state, error);
    }

    void detach() noexcept
    {
        end_ = rj_request_detach;
        reset();
    }

  private:
    Result<Value> conclude(rj_request_state state, const rj_error &error)
    {
        Pending ended = std::move(*this);
        if (state == RJ_REQUEST_FAILED) {
            return error;
        }
        if constexpr (std::is_same_v<Value, Publication>) {
            return Value(ended.client_, rj_request_publication(ended.handle_));
        } else if constexpr (std::is_same_v<Value, Subscription>) {
            return Value(ended.client_, rj_request_subscription(ended.handle_));
        } else if constexpr (std::is_same_v<Value, Counter>) {
            return Value(ended.client_, rj_request_counter(ended.handle_));
        } else if constexpr (std::is_void_v<Value>) {
            return {};
        } else {
            return rj_request_value(ended.handle_);
        }
    }
};

Result<Pending<std::int64_t>> Publication::add_destination_async(Text to) const
{
    return detail::make<Pending<std::int64_t>>(client_, rj_publication_add_destination_async,
                                               handle_, to.c_str());
}

Result<Pending<>> Publication::remove_destination_async(Text to) const
{
    return detail::make<Pending<>>(client_, rj_publication_remove_destination_async, handle_,
                                   to.c_str());
}

Result<Pending<std::int64_t>> Subscription::add_destination_async(Text to) const
{
    return detail::make<Pending<std::int64_t>>(client_, rj_subscription_add_destination_async,
                                               handle_, to.c_str());
}

Result<Pending<>> Subscription::remove_destination_async(Text to) const
{
    return detail::make<Pending<>>(client_, rj_subscription_remove_destination_async, handle_,
                                   to.c_str());
}

/* ---- The client ------------------------------------------------------------------------------ */

/* Set the fields of rj_client_options, or use these. */
struct Options : rj_client_options {
    Options() noexcept : rj_client_options() { size = sizeof(rj_client_options); }

    Options &set_stall(Timeout age) noexcept
    {
        stall_ns = age.ns();
        return *this;
    }
    Options &set_driver_timeout(Timeout age) noexcept
    {
        driver_timeout_ns = age.ns();
        return *this;
    }
    Options &set_close_timeout(Timeout timeout) noexcept
    {
        close_timeout_ns = timeout.ns();
        return *this;
    }

    /* Called with a const Notice &. */
    template <class Handler> Options &set_on_notice(Handler &handler) noexcept
    {
        on_notice = detail::notify<Handler>;
        notice_context = detail::context_of(handler);
        return *this;
    }
    template <class Handler> void set_on_notice(const Handler &&) = delete;

    /* Held by reference too. It returns an int, and may not throw. */
    template <class Handler> Options &set_idle(Handler &handler) noexcept
    {
        idle = [](void *context) noexcept -> int { return detail::handler_at<Handler>(context)(); };
        idle_context = detail::context_of(handler);
        return *this;
    }
    template <class Handler> void set_idle(const Handler &&) = delete;
};

class Client : public detail::Owner<detail::View<rj_client>, rj_client>
{
  public:
    Client() noexcept = default;

    static Result<Client> connect(Timeout timeout) { return connect(Options(), timeout); }
    static Result<Client> connect(const rj_client_options &options, Timeout timeout)
    {
        rj_error error;
        rj_client *handle = rj_client_connect(&options, timeout.ns(), &error);
        return handle != nullptr ? Result<Client>(Client(handle)) : Result<Client>(error);
    }

    /* It may race with anything, and leaves the owner as it is. */
    void close() const noexcept { rj_client_close(handle_); }

    int do_work() const noexcept { return rj_client_do_work(handle_); }
    Result<> check() const { return detail::succeed(rj_client_check, handle_); }
    std::int64_t id() const noexcept { return rj_client_id(handle_); }
    std::int64_t next_id() const noexcept { return rj_client_next_id(handle_); }
    const char *directory() const noexcept { return rj_client_directory(handle_); }

    Result<Publication> add_publication(Text channel, std::int32_t stream_id, Timeout timeout) const
    {
        return add<Publication>(rj_client_add_publication, channel.c_str(), stream_id,
                                timeout.ns());
    }
    Result<Publication> add_exclusive_publication(Text channel, std::int32_t stream_id,
                                                  Timeout timeout) const
    {
        return add<Publication>(rj_client_add_exclusive_publication, channel.c_str(), stream_id,
                                timeout.ns());
    }
    Result<Subscription> add_subscription(Text channel, std::int32_t stream_id,
                                          Timeout timeout) const
    {
        return add<Subscription>(rj_client_add_subscription, channel.c_str(), stream_id,
                                 timeout.ns());
    }

    /* With a handler of its own, the subscription's end is a close(10s): it waits for that handler
     * to return, and for the driver. */
    template <class Handler>
    Result<Subscription> add_subscription(Text channel, std::int32_t stream_id, Handler &on_notice,
                                          Timeout timeout) const
    {
        return Subscription::handled(add<Subscription>(
            rj_client_add_subscription_with_handler, channel.c_str(), stream_id,
            detail::notify<Handler>, detail::context_of(on_notice), timeout.ns()));
    }

    Result<Pending<Publication>> add_publication_async(Text channel, std::int32_t stream_id) const
    {
        return add<Pending<Publication>>(rj_client_add_publication_async, channel.c_str(),
                                         stream_id);
    }
    Result<Pending<Publication>> add_exclusive_publication_async(Text channel,
                                                                 std::int32_t stream_id) const
    {
        return add<Pending<Publication>>(rj_client_add_exclusive_publication_async, channel.c_str(),
                                         stream_id);
    }
    Result<Pending<Subscription>> add_subscription_async(Text channel, std::int32_t stream_id) const
    {
        return add<Pending<Subscription>>(rj_client_add_subscription_async, channel.c_str(),
                                          stream_id);
    }

    Result<Requester> add_requester(const Service &service, Timeout timeout) const
    {
        rj_error error;
        rj_requester made;
        if (!rj_client_add_requester(handle_, &service, &made, timeout.ns(), &error)) {
            return error;
        }
        return Requester{{client_, made.responses}, {client_, made.requests}};
    }
    Result<Subscription> add_responder(const Service &service, Timeout timeout) const
    {
        return add<Subscription>(rj_client_add_responder, &service, nullptr, nullptr, timeout.ns());
    }
    template <class Handler>
    Result<Subscription> add_responder(const Service &service, Handler &on_notice,
                                       Timeout timeout) const
    {
        return Subscription::handled(
            add<Subscription>(rj_client_add_responder, &service, detail::notify<Handler>,
                              detail::context_of(on_notice), timeout.ns()));
    }

    Result<Waiter> add_waiter(Timeout interval = std::chrono::seconds(0)) const
    {
        return add<Waiter>(rj_client_add_waiter, interval.ns());
    }

    Result<Counter> add_counter(std::int32_t type, std::string_view key, Text label,
                                Timeout timeout) const
    {
        return add<Counter>(rj_client_add_counter, type, key.data(), key.size(), label.c_str(),
                            timeout.ns());
    }
    Result<Pending<Counter>> add_counter_async(std::int32_t type, std::string_view key,
                                               Text label) const
    {
        return add<Pending<Counter>>(rj_client_add_counter_async, type, key.data(), key.size(),
                                     label.c_str());
    }
    Result<Counter> add_static_counter(std::int32_t type, std::int64_t registration_id,
                                       std::string_view key, Text label, Timeout timeout) const
    {
        return add<Counter>(rj_client_add_static_counter, type, registration_id, key.data(),
                            key.size(), label.c_str(), timeout.ns());
    }
    std::optional<std::int32_t> find_counter(std::int32_t type,
                                             std::int64_t registration_id) const noexcept
    {
        std::int32_t found = rj_client_find_counter(handle_, type, registration_id);
        return found >= 0 ? std::optional(found) : std::nullopt;
    }

    /* Visitors take a const reference to the C structure. */
    template <class Visitor> bool read_counter(std::int32_t counter_id, Visitor &&visitor) const
    {
        return detail::visit<CounterReading>(visitor, [&](auto... how) {
            return rj_client_read_counter(handle_, counter_id, how...);
        });
    }
    template <class Visitor> int counters(Visitor &&visitor) const
    {
        return detail::visit<CounterReading>(
            visitor, [&](auto... how) { return rj_client_counters(handle_, how...); });
    }
    template <class Visitor> int pending(Visitor &&visitor) const
    {
        return detail::visit<rj_request_status>(
            visitor, [&](auto... how) { return rj_client_pending(handle_, how...); });
    }

  private:
    explicit Client(rj_client *handle)
        : Owner(detail::SharedClient(handle, rj_client_destroy), handle, rj_client_close)
    {
    }

    template <class Made, class Function, class... Arguments>
    Result<Made> add(Function function, Arguments... arguments) const
    {
        return detail::make<Made>(client_, function, handle_, arguments...);
    }
};

template <class Visitor>
Result<int> read_error_log(Text directory, Visitor &&visitor,
                           std::chrono::system_clock::time_point since = {})
{
    auto since_ms = std::chrono::floor<std::chrono::milliseconds>(since.time_since_epoch()).count();
    return detail::visit<rj_logged_error>(visitor, [&](auto... how) {
        return detail::count(rj_read_error_log, directory.c_str(), since_ms, how...);
    });
}

template <class Visitor> Result<int> read_loss_report(Text directory, Visitor &&visitor)
{
    return detail::visit<rj_reported_loss>(visitor, [&](auto... how) {
        return detail::count(rj_read_loss_report, directory.c_str(), how...);
    });
}

} // the inline namespace
} // namespace ramjet

#endif
