/* Knows a copy by samples of its bytes. Not all need match, since either side may have patches. */
#include "object/copies.h"

#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>

enum {
	SAMPLE_SIZE = 32,
	SAMPLE_COUNT = 32,
	SAMPLES_TO_MATCH = 20,
	SAMPLES_TO_SEEK = 4,
	DISTINCT_BYTES_MIN = 10,
	CHUNK_SIZE = 1 << 16,
};

struct samples {
	uint64_t spacing;
	uint8_t bytes[SAMPLE_COUNT][SAMPLE_SIZE];
	bool is_telling[SAMPLE_COUNT]; /* padding and zeros would match anywhere */
};

static bool may_be_copy(const struct mapping *mapping)
{
	return !mapping->inode && mapping_is_generated(mapping) && !mapping->may_change;
}

static bool is_varied(const uint8_t bytes[SAMPLE_SIZE])
{
	size_t distinct = 0;

	for (size_t i = 0; i < SAMPLE_SIZE; i++)
		distinct += memchr(bytes, bytes[i], i) == NULL;
	return distinct >= DISTINCT_BYTES_MIN;
}

static void take_samples(pid_t tid, const struct mapping *mapping, struct samples *samples)
{
	samples->spacing = (mapping->end - mapping->start) / SAMPLE_COUNT;
	for (size_t i = 0; i < SAMPLE_COUNT; i++)
		samples->is_telling[i] = proc_peek(tid, mapping->start + i * samples->spacing,
						   samples->bytes[i], SAMPLE_SIZE) == SAMPLE_SIZE &&
					 is_varied(samples->bytes[i]);
}

static bool matches(pid_t tid, const struct samples *samples, uint64_t source)
{
	uint8_t bytes[SAMPLE_SIZE];
	size_t count = 0;

	for (size_t i = 0; i < SAMPLE_COUNT && i - count <= SAMPLE_COUNT - SAMPLES_TO_MATCH; i++)
		count += samples->is_telling[i] &&
			 proc_peek(tid, source + i * samples->spacing, bytes, SAMPLE_SIZE) ==
				 SAMPLE_SIZE &&
			 memcmp(bytes, samples->bytes[i], SAMPLE_SIZE) == 0;
	return count >= SAMPLES_TO_MATCH;
}

/* Returns where the copy came from, or 0. */
static uint64_t search_chunk(pid_t tid, const struct samples *samples, uint64_t address,
			     uint64_t end)
{
	uint8_t chunk[CHUNK_SIZE + SAMPLE_SIZE];
	const size_t size = proc_peek(tid, address, chunk, min_u64(sizeof(chunk), end - address));

	for (size_t i = SAMPLE_COUNT / 2, sought = 0; i < SAMPLE_COUNT && sought < SAMPLES_TO_SEEK;
	     sought += samples->is_telling[i++]) {
		const uint8_t *found = samples->is_telling[i]
					       ? memmem(chunk, size, samples->bytes[i], SAMPLE_SIZE)
					       : NULL;
		const uint64_t source =
			found ? address + (uint64_t)(found - chunk) - i * samples->spacing : 0;

		if (source && matches(tid, samples, source))
			return source;
	}
	return 0;
}

/* Only a file's code that is about as large is searched. */
static uint64_t search(pid_t tid, const char *maps, const struct samples *samples)
{
	struct mapping code;
	uint64_t source = 0;

	while (!source && mapping_next(&maps, &code)) {
		if (!code.is_executable || !code.inode ||
		    code.end - code.start < samples->spacing * SAMPLE_COUNT / 2)
			continue;
		for (uint64_t at = code.start; !source && at < code.end; at += CHUNK_SIZE)
			source = search_chunk(tid, samples, at, code.end);
	}
	return source;
}

/* A JIT compiler's region is searched for only once, however it grows. */
static uint64_t source_of(const copy_vector *known, pid_t tid, const char *maps,
			  const struct mapping *mapping)
{
	const struct code_copy *before = NULL;
	struct samples samples;

	VECTOR_EACH (copy, known)
		before = copy->start == mapping->start ? copy : before;
	if (before && !before->source)
		return 0;
	take_samples(tid, mapping, &samples);
	return before && matches(tid, &samples, before->source) ? before->source
								: search(tid, maps, &samples);
}

/* The copy starts with what the file's mapping has, or would have, at the source. */
static void write_line(struct buffer *text, const struct mapping *copy, const struct mapping *file,
		       uint64_t source)
{
	buffer_printf(text, "%" PRIx64 "-%" PRIx64 " r-x%c %" PRIx64 " %x:%x %" PRIu64 " %.*s\n",
		      copy->start, copy->end, MAPPING_ANONYMOUS_LETTER,
		      file->offset + source - file->start, major(file->device), minor(file->device),
		      file->inode, (int)file->path_length, file->path);
}

/* Anonymous code that fills a hole in a file's code has taken its place. */
static bool fills_hole(const struct mapping *before, const struct mapping *mapping,
		       const char *rest)
{
	struct mapping after;

	return before->inode && before->end == mapping->start && mapping_next(&rest, &after) &&
	       mapping_has_same_file(before, &after) && after.start == mapping->end &&
	       after.start - after.offset == before->start - before->offset;
}

static void replace_text(struct buffer *maps, struct buffer *text)
{
	text->failed |= maps->failed;
	buffer_free(maps);
	*maps = *text;
}

static void annotate_holes(struct buffer *maps)
{
	struct mapping mapping, before = { .inode = 0 };
	struct buffer text = { 0 };

	for (const char *line = buffer_text(maps), *rest = line; mapping_next(&rest, &mapping);
	     line = rest, before = mapping)
		if (may_be_copy(&mapping) && fills_hole(&before, &mapping, rest))
			write_line(&text, &mapping, &before, mapping.start);
		else
			buffer_append(&text, line, (size_t)(rest - line));
	replace_text(maps, &text);
}

static void annotate_copies(copy_vector *known, pid_t tid, struct buffer *maps)
{
	const char *all = buffer_text(maps);
	struct mapping mapping, file;
	struct buffer text = { 0 };
	copy_vector found = { 0 };

	for (const char *line = all, *rest = line; mapping_next(&rest, &mapping); line = rest) {
		const uint64_t size = mapping.end - mapping.start;
		struct code_copy copy = { mapping.start, 0 };

		if (may_be_copy(&mapping) && size >= CODE_COPY_SIZE_MIN) {
			copy.source = source_of(known, tid, all, &mapping);
			text.failed |= !vector_push(&found, copy);
		}
		if (copy.source && mapping_find_at(all, copy.source + size / 2, &file) &&
		    file.inode)
			write_line(&text, &mapping, &file, copy.source);
		else
			buffer_append(&text, line, (size_t)(rest - line));
	}
	vector_free(known);
	*known = found;
	replace_text(maps, &text);
}

void copies_annotate(copy_vector *known, pid_t tid, struct buffer *maps)
{
	annotate_holes(maps);
	annotate_copies(known, tid, maps);
}
