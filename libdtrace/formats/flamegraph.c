/*
 * The flamegraph renderer: one SVG at the end of the run. Each frame is an <svg> of its own, which
 * clips its label, placed in percentages so that the picture fits any window with no script.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "libdtrace/formats/profile.h"
#include "libdtrace/formats/quote.h"

enum {
	ROW_HEIGHT = 18,
	TOP = 44,
	BOTTOM = 34,
	NARROWEST = 20000, /* a frame is left out below this fraction of the whole */
};

static const char *const script[] = {
#include "libdtrace/formats/flamegraph.inc"
};

static const char head[] =
	"<style>\n"
	"text,input{font:12px system-ui,sans-serif;fill:#1d1d1f}\n"
	"#frames svg,#reset{cursor:pointer}#frames text{pointer-events:none}\n"
	"#frames rect{width:100%;height:17px;stroke:#fff;stroke-width:.6}\n"
	"#frames svg:hover rect{stroke:#000;stroke-width:2}\n"
	"#frames .match rect{fill:#d98cf5}.below{opacity:.5}.hidden{display:none}\n"
	"#heading{font-size:16px;font-weight:600}#reset{fill:#0b57d0}\n"
	"</style>\n"
	"<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n";

static const char controls[] =
	"<text id=\"reset\" class=\"hidden\" x=\"1%\" y=\"26\">Reset zoom</text>\n"
	"<foreignObject x=\"79%\" y=\"10\" width=\"20%\" height=\"26\">"
	"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"Search\" "
	"aria-label=\"Search\" style=\"width:100%;box-sizing:border-box\"/></foreignObject>\n";

struct sample {
	const char *frames;
	uint64_t weight;
};

/* A frame whose right edge is not known until a path without it comes. */
struct frame {
	const char *name;
	size_t length;
	uint64_t start;
};

struct graph {
	dtrace_hdl_t *dtp;
	struct arena arena;
	VECTOR(struct sample) samples;
	VECTOR(struct frame) open;
	uint64_t total;
	uint64_t position;
	size_t depth; /* of the deepest path */
};

/* ---- Gathering ---- */

static int64_t path_total(const struct profile *profile, const struct path *path)
{
	return (int64_t)((uint64_t)path->banked + (uint64_t)path_value(profile, path));
}

static void bank_profile(dtrace_hdl_t *dtp, dtrace_aggvarid_t id)
{
	struct profile *profile = table_get(&dtp->formats.profile_by_id, &id, sizeof(id));

	if (!profile)
		return;
	VECTOR_EACH (path, &profile->shown)
		(*path)->banked = path_total(profile, *path);
	profile_hide_paths(profile);
}

static int end_printing(dtrace_hdl_t *dtp)
{
	dtp->formats.printings++;
	return 0;
}

static int say_left_out(dtrace_hdl_t *dtp, const struct profile *profile, const char *what)
{
	buffer_printf(&dtp->formats.held, "the flame graph leaves out @%s%s", profile->name, what);
	return aside_deliver(dtp);
}

static bool adds_up(const struct profile *profile)
{
	const dtrace_actkind_t action = profile->record.dtrd_action;

	return action != DTRACEAGG_MIN && action != DTRACEAGG_MAX && action != DTRACEAGG_AVG &&
	       action != DTRACEAGG_STDDEV;
}

static bool add_sample(struct graph *graph, const char *frames, uint64_t weight)
{
	size_t depth = 1;

	if (!frames)
		return false;
	for (const char *next = frames; *next; next++)
		depth += *next == ';';
	graph->depth = max_u64(graph->depth, depth);
	graph->total += weight;
	return vector_push(&graph->samples, (struct sample){ frames, weight });
}

static int gather(struct graph *graph, const struct profile *profile, bool is_named)
{
	struct buffer root = { 0 };
	bool is_partial = false;
	size_t cursor = 0;

	if (!adds_up(profile))
		return say_left_out(graph->dtp, profile, ", as its values do not add up");
	if (is_named)
		profile_put_root(&root, profile);

	bool failed = root.failed;

	for (const struct table_entry *entry;
	     !failed && (entry = table_next(&profile->by_frames, &cursor));) {
		const struct path *path = entry->value;
		const int64_t weight = path_total(profile, path);

		if (weight < 0 || (uint64_t)weight > UINT64_MAX - graph->total)
			is_partial = true;
		else if (weight > 0)
			failed = !add_sample(graph,
					     arena_printf(&graph->arena, "all;%s%s",
							  buffer_text(&root), path->frames),
					     (uint64_t)weight);
	}
	buffer_free(&root);
	if (failed)
		return handle_fail_code(graph->dtp, EDT_NOMEM);
	return is_partial ? say_left_out(graph->dtp, profile, " where it is negative or too large")
			  : 0;
}

/* The end of a frame sorts before any character, which keeps the paths through it together. */
static int compare_samples(const void *one, const void *other)
{
	const uint8_t *a = (const uint8_t *)((const struct sample *)one)->frames;
	const uint8_t *b = (const uint8_t *)((const struct sample *)other)->frames;

	for (; *a && *a == *b; a++)
		b++;
	return (*a == ';' ? 1 : *a) - (*b == ';' ? 1 : *b);
}

/* ---- Drawing ---- */

/* Written from integers, as the locale may have another decimal point. */
static void put_percentage(const struct graph *graph, uint64_t part, unsigned int decimals)
{
	unsigned int scale = 1;

	for (unsigned int i = 0; i < decimals; i++)
		scale *= 10;

	const unsigned int share =
		(unsigned int)((double)part / (double)graph->total * 100 * scale + 0.5);

	buffer_printf(&graph->dtp->output.text, "%u.%0*u%%", share / scale, (int)decimals,
		      share % scale);
}

/* A module's functions share a warm hue. What is no function is blue. */
static void put_colour(struct buffer *text, const struct frame *frame, const char *backquote)
{
	const uint32_t own = hash_bytes(frame->name, frame->length);
	const uint32_t hue =
		backquote ? hash_bytes(frame->name, (size_t)(backquote - frame->name)) % 42 : 205;

	buffer_printf(text, "hsl(%u,%u%%,%u%%)", hue + own % 12, backquote ? 88 : 45,
		      66 + own / 16 % 12);
}

static int draw_frame(const struct graph *graph, const struct frame *frame, size_t level)
{
	struct buffer *text = &graph->dtp->output.text;
	const uint64_t weight = graph->position - frame->start;
	const char *backquote = memchr(frame->name, '`', frame->length);
	/* Of a function with no name, the module is what there is to read. */
	const char *label = backquote && backquote[1] != '[' ? backquote + 1 : frame->name;

	if (weight < graph->total / NARROWEST)
		return 0;
	buffer_puts(text, "<svg x=\"");
	put_percentage(graph, frame->start, 4);
	buffer_puts(text, "\" width=\"");
	put_percentage(graph, weight, 4);
	buffer_printf(text,
		      "\" y=\"%zu\" height=\"%d\" data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64
		      "\"><title>",
		      TOP + (graph->depth - 1 - level) * ROW_HEIGHT, ROW_HEIGHT, frame->start,
		      weight);
	quote_as_xml(text, frame->name, frame->length);
	buffer_printf(text, " (%" PRIu64 ", ", weight);
	put_percentage(graph, weight, 2);
	buffer_puts(text, ")</title><rect width=\"100%\" height=\"17\" fill=\"");
	put_colour(text, frame, backquote);
	buffer_puts(text, "\"/><text x=\"4\" y=\"13\">");
	quote_as_xml(text, label, frame->length - (size_t)(label - frame->name));
	buffer_puts(text, "</text></svg>\n");
	return output_flush(graph->dtp, NULL, NULL, 0);
}

static int close_frames(struct graph *graph, size_t kept)
{
	while (graph->open.count > kept) {
		const size_t level = --graph->open.count;

		if (draw_frame(graph, &graph->open.items[level], level) < 0)
			return -1;
	}
	return 0;
}

static int draw_sample(struct graph *graph, const struct sample *sample)
{
	size_t level = 0;

	for (const char *name = sample->frames; *name; level++) {
		const struct frame frame = { name, strcspn(name, ";"), graph->position };

		name += frame.length + (name[frame.length] == ';');
		if (level < graph->open.count && graph->open.items[level].length == frame.length &&
		    memcmp(graph->open.items[level].name, frame.name, frame.length) == 0)
			continue;
		if (close_frames(graph, level) < 0)
			return -1;
		if (!vector_push(&graph->open, frame))
			return handle_fail_code(graph->dtp, EDT_NOMEM);
	}

	const int result = close_frames(graph, level);

	graph->position += sample->weight;
	return result;
}

/* They follow the frames, as the script slides them over a graph taller than its window. */
static void draw_bars(struct buffer *text, const struct graph *graph, size_t height)
{
	buffer_printf(
		text,
		"<g id=\"top\"><rect width=\"100%%\" height=\"%d\" fill=\"#fff\"/>\n%s"
		"<text id=\"heading\" x=\"50%%\" y=\"27\" text-anchor=\"middle\">%s</text>\n"
		"<text id=\"matched\" x=\"78%%\" y=\"26\" text-anchor=\"end\"/></g>\n"
		"<g id=\"bottom\"><rect y=\"%zu\" width=\"100%%\" height=\"%d\" fill=\"#fff\"/>\n"
		"<text id=\"details\" x=\"1%%\" y=\"%zu\"/></g>\n",
		TOP, controls, graph->total ? "Flame graph" : "No stacks were recorded",
		height - BOTTOM, BOTTOM, height - 12);
}

static int draw(struct graph *graph)
{
	struct buffer *text = &graph->dtp->output.text;
	const size_t height = TOP + graph->depth * ROW_HEIGHT + BOTTOM;

	buffer_printf(
		text,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n%s"
		"<svg id=\"frames\" x=\"1%%\" width=\"98%%\">\n",
		height, head);
	if (graph->samples.count > 0)
		qsort(graph->samples.items, graph->samples.count, sizeof(struct sample),
		      compare_samples);
	VECTOR_EACH (sample, &graph->samples) {
		if (draw_sample(graph, sample) < 0)
			return -1;
	}
	if (close_frames(graph, 0) < 0)
		return -1;
	buffer_puts(text, "</svg>\n");
	draw_bars(text, graph, height);
	buffer_puts(text, "<script><![CDATA[\n");
	for (size_t i = 0; i < COUNT_OF(script); i++)
		buffer_puts(text, script[i]);
	buffer_puts(text, "]]></script>\n</svg>\n");
	return 0;
}

static int draw_profiles(dtrace_hdl_t *dtp)
{
	struct graph graph = { .dtp = dtp };
	size_t drawn = 0;
	int result = 0;

	VECTOR_EACH (profile, &dtp->formats.profiles)
		drawn += adds_up(*profile);
	VECTOR_EACH (profile, &dtp->formats.profiles) {
		if (result == 0)
			result = gather(&graph, *profile, drawn > 1);
	}
	if (result == 0 && graph.total == 0 && dtp->handlers.notice)
		dtp->handlers.notice("the flame graph is empty: no aggregation has a value to draw",
				     dtp->handlers.notice_argument);
	if (result == 0)
		result = draw(&graph);
	vector_free(&graph.samples);
	vector_free(&graph.open);
	arena_free(&graph.arena);
	return result;
}

const struct renderer flamegraph_renderer = {
	.name = "flamegraph",
	.needs_whole_stacks = true,
	.value = aside_value,
	.formatted = aside_formatted,
	.row = profile_add_row,
	.cleared = bank_profile,
	.end_firing = aside_deliver,
	.end_rows = end_printing,
	.end_run = draw_profiles,
};
