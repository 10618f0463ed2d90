#include "dpdk_driver/mail/mail.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/mail/notices.h"
#include "dpdk_driver/mail/receiver_orders.h"
#include "dpdk_driver/mail/sender_orders.h"

/* Notices are large, and can be dropped. */
#define MOST_NOTICES 255

static void open_mailbox(struct rj_mailbox *mailbox, size_t order_size, uint32_t capacity)
{
    mailbox->orders = rj_queue_create(order_size, capacity, RJ_ONE_WRITER);
    mailbox->notices = rj_queue_create(sizeof(struct rj_notice),
                                       (uint32_t)rj_min(capacity, MOST_NOTICES), RJ_ONE_WRITER);
}

static void close_mailbox(struct rj_mailbox *mailbox)
{
    rj_queue_destroy(mailbox->orders);
    rj_queue_destroy(mailbox->notices);
}

struct rj_mail *rj_mail_create(uint32_t capacity)
{
    struct rj_mail *mail = rj_allocate_lines(sizeof(*mail));
    open_mailbox(&mail->sender, sizeof(struct rj_sender_order), capacity);
    open_mailbox(&mail->receiver, sizeof(struct rj_receiver_order), capacity);
    return mail;
}

void rj_mail_destroy(struct rj_mail *mail)
{
    if (mail != NULL) {
        close_mailbox(&mail->sender);
        close_mailbox(&mail->receiver);
        free(mail);
    }
}

bool rj_notice_post(struct rj_mailbox *mailbox, const struct rj_statistics *statistics,
                    const struct rj_notice *notice)
{
    if (rj_queue_push(mailbox->notices, notice)) {
        return true;
    }
    rj_counter_add_shared(&statistics->system[RJ_SYSTEM_CONDUCTOR_QUEUE_FULL], 1);
    return false;
}
