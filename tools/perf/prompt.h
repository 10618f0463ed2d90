/* The interactive prompt: its grammar (prompt_grammar.c) and what each command does (prompt.c). */
#pragma once

#include "shm/fault.h"

struct perf_console;

struct perf_prompt_command {
    const char *help;     /* begins with the command itself */
    const char *words[3]; /* then NULL; the last may be "", which takes any word */
    /* `argument` is the last word. False, with the fault set, if it was refused. */
    bool (*run)(struct perf_console *console, const char *argument, struct rj_fault *fault);
};

extern const struct perf_prompt_command perf_prompt_commands[];
extern const size_t perf_prompt_command_count;

/* Line editing, history and completion on stdin. There is one at a time. */
bool perf_editor_open(struct perf_console *console);
void perf_editor_close(void);

/* Runs the commands that this input completes. False after `quit` or Ctrl-D. */
bool perf_editor_feed(char byte);
void perf_editor_quit(void);
