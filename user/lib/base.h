/* SPDX-License-Identifier: GPL-2.0-only */
/* Idioms from the kernel, and allocation that cannot fail. */
#ifndef PLANESTAT_LIB_BASE_H
#define PLANESTAT_LIB_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/types.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Copies into a char array: cut to fit, and padded with zeroes. */
#define copy_name(to, from) copy_string(to, from, sizeof(to))

void copy_string(char *to, const char *from, size_t size);

/* Ends the program if @pointer, just allocated, is NULL. */
void *must(void *pointer) __attribute__((returns_nonnull));

__u64 clock_ns(clockid_t clock);

/* Milliseconds on the monotonic clock. */
__u64 now_ms(void);

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void fclosep(FILE **file)
{
	if (*file)
		fclose(*file);
}

/* A growing array. All zeroes is empty; a push may move the elements. */
#define VEC(type)               \
	struct {                \
		type *at;       \
		size_t n, room; \
	}

void *vec_grow(void *at, size_t *room, size_t wanted, size_t size);

/* Adds @count zeroed elements, and returns the first. */
#define vec_extend(vec, count)                                                                  \
	((vec)->at = vec_grow((vec)->at, &(vec)->room, (vec)->n + (count), sizeof(*(vec)->at)), \
	 (vec)->n += (count),                                                                   \
	 (typeof((vec)->at))memset((vec)->at + (vec)->n - (count), 0,                           \
				   (count) * sizeof(*(vec)->at)))

#define vec_push(vec) vec_extend(vec, 1)

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->n = (vec)->room = 0)

#define vec_for_each(item, vec) \
	for (typeof(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->n; item++)

/* Keeps, in order, each @item for which @condition holds. */
#define vec_keep(item, vec, condition)                      \
	do {                                                \
		size_t kept_ = 0;                           \
                                                            \
		vec_for_each(item, vec)                     \
			if (condition)                      \
				(vec)->at[kept_++] = *item; \
		(vec)->n = kept_;                           \
	} while (0)

#define vec_sort(vec, compare) \
	((vec)->n ? qsort((vec)->at, (vec)->n, sizeof(*(vec)->at), compare) : (void)0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
