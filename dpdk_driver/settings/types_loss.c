/* The loss interceptors of Aeron's C driver, and their arguments. */
#include "dpdk_driver/settings/table.h"

/* Each argument sets the one of these that is not NULL. */
struct argument {
    const char *key;
    int32_t *integer;
    int32_t least;
    uint64_t *bits;
    double *fraction;
};

static bool read_interceptors(const struct rj_setting *setting, struct rj_text text, void *field,
                              struct rj_fault *fault)
{
    unsigned *interceptors = field;
    struct rj_text item;
    *interceptors = 0;
    while (rj_items_next(&text, ",", &item)) {
        const struct rj_choice *choice = rj_read_choice(setting, item, fault);
        if (choice == NULL) {
            rj_fault_append(fault, ". Ramjet loads no plug-ins, and will not run as if it had, "
                                   "since one may be encryption");
            return false;
        }
        *interceptors |= (unsigned)choice->value;
    }
    return true;
}

static bool read_argument(const struct argument *argument, struct rj_text text)
{
    int64_t value;
    if (argument->fraction != NULL) {
        return rj_read_fraction(text, argument->fraction);
    }
    if (argument->bits != NULL) {
        return rj_value_integer(text, INT64_MIN, INT64_MAX, (int64_t *)argument->bits);
    }
    if (!rj_value_integer(text, argument->least, INT32_MAX, &value)) {
        return false;
    }
    *argument->integer = (int32_t)value;
    return true;
}

static bool read_arguments(const struct rj_setting *setting, struct rj_text text,
                           const struct argument *arguments, struct rj_fault *fault)
{
    struct rj_text item;
    while (rj_items_next(&text, "|", &item)) {
        struct rj_text value = item;
        struct rj_text key;
        rj_text_cut(&value, '=', &key);
        const struct argument *argument = arguments;
        while (argument->key != NULL && !rj_text_is(rj_text_trim(key), argument->key)) {
            argument++;
        }
        if (argument->key == NULL || !read_argument(argument, rj_text_trim(value))) {
            return rj_refuse(fault, "\"%.*s\" is wrong; expected %s", RJ_EXCERPT(item),
                             setting->type->name);
        }
    }
    return true;
}

static bool read_random_loss(const struct rj_setting *setting, struct rj_text text, void *field,
                             struct rj_fault *fault)
{
    struct rj_loss_config *loss = field;
    uint64_t mask = UINT32_MAX;
    const struct argument arguments[] = {
        {"rate", .fraction = &loss->random.rate},
        {"seed", .bits = &loss->random.seed},
        {"recv-msg-mask", .bits = &mask},
        {0},
    };
    bool is_sound = read_arguments(setting, text, arguments, fault);
    loss->random.type_mask = (uint32_t)mask;
    return is_sound;
}

static bool read_fixed_loss(const struct rj_setting *setting, struct rj_text text, void *field,
                            struct rj_fault *fault)
{
    struct rj_loss_config *loss = field;
    const struct argument arguments[] = {
        {"term-id", &loss->fixed.term_id, INT32_MIN},
        {"term-offset", &loss->fixed.term_offset},
        {"length", &loss->fixed.length},
        {0},
    };
    return read_arguments(setting, text, arguments, fault);
}

static bool read_gap_loss(const struct rj_setting *setting, struct rj_text text, void *field,
                          struct rj_fault *fault)
{
    struct rj_loss_config *loss = field;
    const struct argument arguments[] = {
        {"term-id", &loss->gaps.term_id, INT32_MIN},
        {"gap-radix", &loss->gaps.radix},
        {"gap-length", &loss->gaps.length},
        {"total-gaps", &loss->gaps.count},
        {0},
    };
    return read_arguments(setting, text, arguments, fault);
}

const struct rj_setting_type rj_type_interceptors = {"", read_interceptors};
const struct rj_setting_type rj_type_random_loss = {"rate=0.1|seed=1|recv-msg-mask=0x2",
                                                    read_random_loss};
const struct rj_setting_type rj_type_fixed_loss = {"term-id=N|term-offset=N|length=N",
                                                   read_fixed_loss};
const struct rj_setting_type rj_type_gap_loss = {"term-id=N|gap-radix=N|gap-length=N|total-gaps=N",
                                                 read_gap_loss};
