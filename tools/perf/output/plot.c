#include "tools/perf/output/plot.h"

#include <math.h>

#include "tools/perf/output/text.h"

#define WIDTH 900
#define LEFT 70
#define RIGHT 620 /* the legend has the rest */
#define TOP 40
#define BOTTOM 340
#define LEGEND_STEP 20

/* Distinct to colour-blind readers too. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#444444"};

/* Both axes are logarithmic, and are held as powers of ten. */
struct axis {
    double low;
    double high;
};

/* `lines` is an array of {label, colour, dashed, points}; a point is [x, y], in powers of ten. */
struct plot {
    const char *title;
    const char *x_title;
    bool is_by_rate;
    json_t *lines;
    struct axis x;
    struct axis y;
};

void perf_write_escaped(FILE *file, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("<>&\"'", *text) != NULL) {
            fprintf(file, "&#%d;", *text);
        } else {
            fputc(*text, file);
        }
    }
}

static struct plot new_plot(const char *title, const char *x_title, bool is_by_rate)
{
    return (struct plot){
        title, x_title, is_by_rate, json_array(), {INFINITY, -INFINITY}, {INFINITY, -INFINITY}};
}

static json_t *add_line(struct plot *plot, const char *label, size_t colour, bool is_dashed)
{
    json_t *points = json_array();
    json_array_append_new(plot->lines, json_pack("{sssssbso}", "label", label, "colour",
                                                 colours[colour % RJ_COUNT_OF(colours)], "dashed",
                                                 is_dashed, "points", points));
    return points;
}

static void widen(struct axis *axis, double value)
{
    axis->low = fmin(axis->low, floor(value + 1e-9));
    axis->high = fmax(axis->high, fmax(ceil(value - 1e-9), axis->low + 1));
}

static double coordinate(const json_t *point, size_t index)
{
    return json_number_value(json_array_get(point, index));
}

/* Keeps the points in order of x, whatever the order of the runs. */
static void add_point(struct plot *plot, json_t *points, double x, double ns)
{
    double y = log10(fmax(ns, 1));
    size_t place = json_array_size(points);
    while (place > 0 && coordinate(json_array_get(points, place - 1), 0) > x) {
        place--;
    }
    json_array_insert_new(points, place, json_pack("[ff]", x, y));
    widen(&plot->x, x);
    widen(&plot->y, y);
}

static double scale(const struct axis *axis, double value, double from, double to)
{
    return from + (to - from) * (value - axis->low) / (axis->high - axis->low);
}

static void draw_grid(FILE *file, const struct plot *plot)
{
    static const int steps[] = {1, 2, 5};
    for (int power = (int)plot->y.low; power <= plot->y.high; power++) {
        size_t count =
            power < plot->y.high && plot->y.high - plot->y.low <= 4 ? RJ_COUNT_OF(steps) : 1;
        for (size_t step = 0; step < count; step++) {
            double y = scale(&plot->y, power + log10(steps[step]), BOTTOM, TOP);
            fprintf(file,
                    "<path d='M%d %.1fH%d' stroke='%s'/><text x='%d' y='%.1f' "
                    "text-anchor='end'>%s</text>\n",
                    LEFT, y, RIGHT, step == 0 ? "#ccc" : "#eee", LEFT - 8, y + 4,
                    perf_format("_ns", steps[step] * pow(10, power)).text);
        }
    }
    for (int power = (int)plot->x.low; power <= plot->x.high; power++) {
        struct perf_text label = perf_format("", pow(10, power));
        if (!plot->is_by_rate) {
            snprintf(label.text, sizeof(label.text), "%.*f%%", power > 2 ? power - 2 : 0,
                     100 - 100 * pow(10, -power));
        }
        double x = scale(&plot->x, power, LEFT, RIGHT);
        fprintf(file,
                "<path d='M%.1f %dV%d' stroke='#ccc'/><text x='%.1f' y='%d' "
                "text-anchor='middle'>%s</text>\n",
                x, TOP, BOTTOM, x, BOTTOM + 18, label.text);
    }
    fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n", (LEFT + RIGHT) / 2,
            BOTTOM + 40, plot->x_title);
}

static void draw_line(FILE *file, const struct plot *plot, const json_t *line, int legend_y)
{
    const char *colour = perf_get_text(line, "colour");
    const json_t *points = json_object_get(line, "points");
    size_t index;
    const json_t *point;
    fprintf(file,
            "<path fill='none' stroke='%s' stroke-width='2' stroke-dasharray='%s' d='M%d %dh24",
            colour, json_is_true(json_object_get(line, "dashed")) ? "6 3" : "none", RIGHT + 20,
            legend_y);
    json_array_foreach (points, index, point) {
        fprintf(file, "%c%.1f %.1f", index == 0 ? 'M' : 'L',
                scale(&plot->x, coordinate(point, 0), LEFT, RIGHT),
                scale(&plot->y, coordinate(point, 1), BOTTOM, TOP));
    }
    fputs("'/>\n", file);
    json_array_foreach (plot->is_by_rate ? points : NULL, index, point) {
        fprintf(file, "<circle r='3' fill='%s' cx='%.1f' cy='%.1f'/>", colour,
                scale(&plot->x, coordinate(point, 0), LEFT, RIGHT),
                scale(&plot->y, coordinate(point, 1), BOTTOM, TOP));
    }
    fprintf(file, "<text x='%d' y='%d'>", RIGHT + 50, legend_y + 4);
    perf_write_escaped(file, perf_get_text(line, "label"));
    fputs("</text>\n", file);
}

/* Frees the lines. */
static void draw(FILE *file, struct plot *plot)
{
    int count = (int)json_array_size(plot->lines);
    if (count > 0) {
        fprintf(file,
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' role='img' "
                "font-family='sans-serif' font-size='12'>\n"
                "<text x='%d' y='22' font-size='15' font-weight='bold'>%s</text>\n",
                WIDTH, (int)rj_max(BOTTOM + 55, TOP + (count + 1) * LEGEND_STEP), LEFT,
                plot->title);
        draw_grid(file, plot);
        for (int index = 0; index < count; index++) {
            draw_line(file, plot, json_array_get(plot->lines, (size_t)index),
                      TOP + 6 + index * LEGEND_STEP);
        }
        fputs("</svg>\n", file);
    }
    json_decref(plot->lines);
}

void perf_plot_by_percentile(FILE *file, const json_t *results)
{
    struct plot plot = new_plot("Latency by percentile", "Percentile", false);
    size_t index, step;
    const json_t *result, *point;
    json_array_foreach (results, index, result) {
        const json_t *distribution = json_object_get(result, "distribution");
        if (distribution == NULL) {
            continue;
        }
        size_t line = json_array_size(plot.lines);
        json_t *points =
            add_line(&plot, perf_get_text(result, "label"), line, line >= RJ_COUNT_OF(colours));
        json_array_foreach (distribution, step, point) {
            add_point(&plot, points, -log10(1 - coordinate(point, 0) / 100), coordinate(point, 1));
        }
    }
    draw(file, &plot);
}

void perf_plot_by_rate(FILE *file, const json_t *results)
{
    static const char *const fields[] = {"p50_ns", "p99_ns"};
    struct plot plot = new_plot("Latency by rate", "Messages a second", true);
    json_t *by_label = json_object();
    size_t index;
    const json_t *result;
    json_array_foreach (results, index, result) {
        double rate = perf_get_number(result, "rate");
        bool is_drawn = rate > 0 && json_is_true(json_object_get(result, "passed"));
        for (size_t field = 0; is_drawn && field < RJ_COUNT_OF(fields); field++) {
            char label[128];
            snprintf(label, sizeof(label), "%s %s %.0f B, %.3s", perf_get_text(result, "driver"),
                     perf_get_text(result, "link"), perf_get_number(result, "length"),
                     fields[field]);
            if (json_object_get(by_label, label) == NULL) {
                size_t colour = json_object_size(by_label) / RJ_COUNT_OF(fields);
                json_object_set(by_label, label, add_line(&plot, label, colour, field > 0));
            }
            add_point(&plot, json_object_get(by_label, label), log10(rate),
                      perf_get_number(result, fields[field]));
        }
    }
    json_decref(by_label);
    draw(file, &plot);
}
