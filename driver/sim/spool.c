/* Keeps trails on disk. Structs are mostly zeros, so runs of zero words are left out. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "driver/sim/sim.h"

/* So many zero words, and then so many words as they are. */
struct stretch {
	uint32_t zeros;
	uint32_t words;
};

int spool_open(struct spool *spool)
{
	spool->file = tmpfile();
	spool->text = spool->file ? tmpfile() : NULL;
	return spool->text ? 0 : -1;
}

static bool put_text(struct spool *spool, const struct trail *trail)
{
	for (struct trail_walk walk = trail_walk(trail, trail->size); trail_step(&walk);) {
		if (walk.item.kind == TRAIL_WINDOW && walk.item.index != EVENT_WINDOW_ADDRESS)
			return fwrite_unlocked(walk.data,
					       align_up(walk.item.size, sizeof(uint64_t)), 1,
					       spool->text) == 1;
	}
	return true;
}

int spool_put(struct spool *spool, const struct trail *trail)
{
	const uint64_t *word = (const uint64_t *)trail;
	const uint64_t *end = word + trail->size / sizeof(*word);
	struct buffer *packed = &spool->packed;

	buffer_truncate(packed, 0);
	while (word < end) {
		struct stretch stretch = { 0 };

		for (; word < end && *word == 0; word++)
			stretch.zeros++;
		/* One zero alone is cheaper to keep. */
		while (word + stretch.words < end &&
		       (word[stretch.words] != 0 ||
			(word + stretch.words + 1 < end && word[stretch.words + 1] != 0)))
			stretch.words++;
		buffer_append(packed, &stretch, sizeof(stretch));
		buffer_append(packed, word, stretch.words * sizeof(*word));
		word += stretch.words;
	}
	errno = ENOMEM;
	return !packed->failed &&
			       fwrite_unlocked(packed->bytes, packed->size, 1, spool->file) == 1 &&
			       put_text(spool, trail)
		       ? 0
		       : -1;
}

int spool_rewind(struct spool *spool)
{
	return fflush(spool->text) == 0 ? fseek(spool->file, 0, SEEK_SET) : -1;
}

int spool_take(struct spool *spool, struct buffer *trail)
{
	struct stretch stretch;

	/* A trail starts with its size, so its first word is never zero. */
	buffer_truncate(trail, 0);
	while (trail->size == 0 || trail->size < ((const struct trail *)trail->bytes)->size) {
		if (fread_unlocked(&stretch, sizeof(stretch), 1, spool->file) != 1)
			return ferror(spool->file) ? -1 : 0;
		buffer_repeat(trail, 0, stretch.zeros * sizeof(uint64_t));

		void *words = buffer_extend(trail, stretch.words * sizeof(uint64_t));

		errno = words ? EIO : ENOMEM;
		if (!words || fread_unlocked(words, sizeof(uint64_t), stretch.words, spool->file) !=
				      stretch.words)
			return -1;
	}
	return 0;
}

size_t spool_read_text(const struct spool *spool, uint64_t address, void *to, size_t size)
{
	if (!spool->text || address < EVENT_TEXT_ADDRESS || address >= EVENT_WINDOW_ADDRESS)
		return 0;

	const ssize_t count =
		pread(fileno(spool->text), to, size, (off_t)(address - EVENT_TEXT_ADDRESS));

	return count < 0 ? 0 : (size_t)count;
}

void spool_close(struct spool *spool)
{
	if (spool->file)
		fclose(spool->file);
	if (spool->text)
		fclose(spool->text);
	buffer_free(&spool->packed);
}
