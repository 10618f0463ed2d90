/* Turns the table of commands into DPDK's cmdline grammar. */
#include <stdio.h>
#include <stdlib.h>

#include <cmdline.h>
#include <cmdline_parse_string.h>
#include <cmdline_socket.h>

#include "tools/perf/prompt.h"

#define MAX_COMMANDS 24
#define MAX_WORDS RJ_COUNT_OF(perf_prompt_commands[0].words)

static struct {
    struct perf_console *console;
    struct cmdline *line;
    cmdline_parse_ctx_t grammar[MAX_COMMANDS + 1];
    cmdline_parse_token_string_t tokens[MAX_COMMANDS][MAX_WORDS];
} editor;

static size_t count_words(const struct perf_prompt_command *command)
{
    size_t count = 1;
    while (count < MAX_WORDS && command->words[count] != NULL) {
        count++;
    }
    return count;
}

static void on_command(void *parsed, struct cmdline *line, void *context)
{
    (void)line;
    const struct perf_prompt_command *command = context;
    cmdline_fixed_string_t *words = parsed;
    struct rj_fault fault;
    if (!command->run(editor.console, words[count_words(command) - 1], &fault)) {
        printf("%s\n", fault.text);
    }
    fflush(stdout);
}

static cmdline_parse_inst_t *build(const struct perf_prompt_command *command,
                                   cmdline_parse_token_string_t *tokens)
{
    cmdline_parse_inst_t *rule =
        calloc(1, sizeof(*rule) + (MAX_WORDS + 1) * sizeof(cmdline_parse_token_hdr_t *));
    if (rule == NULL) {
        return NULL;
    }
    rule->f = on_command;
    rule->data = (void *)command;
    rule->help_str = command->help;
    for (size_t index = 0; index < count_words(command); index++) {
        const char *word = command->words[index];
        tokens[index] = (cmdline_parse_token_string_t){
            {&cmdline_token_string_ops, (unsigned)(index * sizeof(cmdline_fixed_string_t))},
            {word[0] != '\0' ? word : NULL}};
        rule->tokens[index] = &tokens[index].hdr;
    }
    return rule;
}

bool perf_editor_open(struct perf_console *console)
{
    editor.console = console;
    for (size_t index = 0; index < perf_prompt_command_count && index < MAX_COMMANDS; index++) {
        editor.grammar[index] = build(&perf_prompt_commands[index], editor.tokens[index]);
    }
    fflush(stdout);
    editor.line = cmdline_stdin_new(editor.grammar, "ramjet-perf> ");
    return editor.line != NULL;
}

void perf_editor_close(void)
{
    cmdline_stdin_exit(editor.line);
    for (size_t index = 0; index < MAX_COMMANDS; index++) {
        free(editor.grammar[index]);
    }
}

bool perf_editor_feed(char byte)
{
    return cmdline_in(editor.line, &byte, 1) >= 0;
}

void perf_editor_quit(void)
{
    cmdline_quit(editor.line);
}
