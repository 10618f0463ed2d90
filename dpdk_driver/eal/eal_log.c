#include "dpdk_driver/eal/eal_log.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <rte_log.h>

static struct {
    pthread_mutex_t lock;
    rj_eal_logger *log;
    void *context;
    enum rj_severity worst;
    bool is_verbose;
    char errors[400];
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

void rj_eal_log_set(rj_eal_logger *log, void *context)
{
    pthread_mutex_lock(&state.lock);
    state.log = log;
    state.context = context;
    pthread_mutex_unlock(&state.lock);
}

void rj_eal_forget_logger(void *log_context)
{
    pthread_mutex_lock(&state.lock);
    if (state.context == log_context) {
        state.log = NULL;
    }
    pthread_mutex_unlock(&state.lock);
}

void rj_eal_log_limit(enum rj_severity severity)
{
    pthread_mutex_lock(&state.lock);
    state.worst = severity;
    pthread_mutex_unlock(&state.lock);
}

static void deliver_line(enum rj_severity severity, const char *line)
{
    pthread_mutex_lock(&state.lock);
    if (severity == RJ_SEVERITY_ERROR) {
        size_t used = strlen(state.errors);
        snprintf(state.errors + used, sizeof(state.errors) - used, "%s%s", used > 0 ? "; " : "",
                 line);
    }
    severity = (enum rj_severity)rj_min(severity + state.worst, RJ_SEVERITY_TRACE);
    if (state.is_verbose && severity == RJ_SEVERITY_TRACE) {
        severity = RJ_SEVERITY_INFO;
    }
    if (state.log != NULL) {
        state.log(state.context, severity, line);
    }
    pthread_mutex_unlock(&state.lock);
}

static void deliver(enum rj_severity severity, const char *text, size_t size)
{
    while (size > 0) {
        const char *newline = memchr(text, '\n', size);
        size_t length = newline != NULL ? (size_t)(newline - text) : size;
        if (length > 0) {
            char line[480];
            snprintf(line, sizeof(line), "%.*s", (int)length, text);
            deliver_line(severity, line);
        }
        length += newline != NULL;
        text += length;
        size -= length;
    }
}

static ssize_t write_stream(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    unsigned level = (unsigned)rte_log_cur_msg_loglevel();
    deliver(level <= RTE_LOG_ERR       ? RJ_SEVERITY_ERROR
            : level == RTE_LOG_WARNING ? RJ_SEVERITY_WARNING
                                       : RJ_SEVERITY_TRACE,
            text, size);
    return (ssize_t)size;
}

void rj_eal_log_capture(bool is_verbose)
{
    state.is_verbose = is_verbose;
    rte_openlog_stream(fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_stream}));
}

typedef int bpf_printer(int level, const char *format, va_list arguments);

/* Both libraries warn of things that they then work round, so their lines are only traced. */
__attribute__((format(printf, 2, 0))) static int print_bpf(int level, const char *format,
                                                           va_list arguments)
{
    enum {
        BPF_WARNING = 0
    };
    if (level == BPF_WARNING) {
        char text[480];
        vsnprintf(text, sizeof(text), format, arguments);
        deliver(RJ_SEVERITY_TRACE, text, strlen(text));
    }
    return 0;
}

static void set_printer(const char *library_name, const char *function_name)
{
    void *library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL) {
        return;
    }
    bpf_printer *(*set_print)(bpf_printer *);
    *(void **)&set_print = dlsym(library, function_name);
    if (set_print != NULL) {
        set_print(print_bpf);
    }
    dlclose(library);
}

void rj_eal_log_capture_bpf(void)
{
    set_printer("libbpf.so.1", "libbpf_set_print");
    set_printer("libxdp.so.1", "libxdp_set_print");
}

void rj_eal_log_forget(void)
{
    pthread_mutex_lock(&state.lock);
    state.errors[0] = '\0';
    pthread_mutex_unlock(&state.lock);
}

void rj_eal_log_explain(struct rj_fault *fault)
{
    pthread_mutex_lock(&state.lock);
    if (state.errors[0] != '\0') {
        rj_fault_append(fault, " (DPDK says: %s)", state.errors);
    }
    pthread_mutex_unlock(&state.lock);
}
