/* The command line: `ramjet COMMAND [OPTION]... [OPERAND]...`. */
#pragma once

#include "shm/atomic.h"

enum rj_cli_exit {
    RJ_CLI_OK = 0,
    RJ_CLI_FAILED = 1,
    RJ_CLI_USAGE = 2,
};

struct rj_cli_options {
    const char *directory;
    const char *root;
    const char *user; /* or NULL */
    const char *listen;
    const char *filter; /* or NULL */
    bool wants_json;
    bool wants_prometheus;
    bool is_once;
    bool is_strict;
    bool is_quiet;
    bool ignores_legs;
    int64_t interval_ns;
    int64_t timeout_ns;  /* 0 if not given */
    int64_t duration_ns; /* 0 if not given */
    int64_t stall_ns;    /* 0 if not given */
    int64_t count;       /* 0 if not given */
    /* A capture's; each is 0 if not given. */
    int64_t snap_length;
    int64_t rotation_bytes;
    int64_t rotation_ns;
    int64_t kept_count;
    int operand_count;
    char **operands; /* with each -Dname=value, in order */
};

struct rj_cli_command {
    const char *name;
    const char *summary;
    const char *operands; /* for the usage line; NULL if it takes none */
    const char *options;  /* the keys of those that it takes; see options.c */
    const char *help;
    enum rj_cli_exit (*run)(const struct rj_cli_options *options);
};

/* `arguments` starts at the command's name. Answers --help, reports a bad command line, or runs. */
enum rj_cli_exit rj_cli_run(const struct rj_cli_command *command, int count, char **arguments);

extern const struct rj_cli_command rj_cli_capture;
extern const struct rj_cli_command rj_cli_doctor;
extern const struct rj_cli_command rj_cli_errors;
extern const struct rj_cli_command rj_cli_exporter;
extern const struct rj_cli_command rj_cli_loss;
extern const struct rj_cli_command rj_cli_neighbours;
extern const struct rj_cli_command rj_cli_pub;
extern const struct rj_cli_command rj_cli_stat;
extern const struct rj_cli_command rj_cli_status;
extern const struct rj_cli_command rj_cli_sub;
extern const struct rj_cli_command rj_cli_trace;
