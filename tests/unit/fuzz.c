// SPDX-License-Identifier: GPL-2.0-only
/* Each fuzz target, on its seeds and on seeded damage to them. "make fuzz" goes deeper. */
#include "fixture.h"
#include "../fuzz/fuzz.h"

struct seed {
	__u8 *bytes;
	size_t size;
};

typedef VEC(struct seed) seed_list;

static void keep(const void *bytes, size_t size, void *seeds)
{
	*vec_push((seed_list *)seeds) =
		(struct seed){ memcpy(must(malloc(size)), bytes, size), size };
}

static bool run_damaged(const struct target *target, const struct seed *seed, unsigned int *state)
{
	static const char likely[] = "0199999-e.\"{}[],:^=\\\xff";
	size_t size = rand_r(state) % 8 ? seed->size : 1 + rand_r(state) % seed->size;
	CLEANUP(freep) __u8 *bytes = memcpy(must(malloc(size)), seed->bytes, size);

	for (int i = rand_r(state) % 3; i >= 0; i--) {
		size_t at = rand_r(state) % size;

		/* Moving the rest along makes a number or a name longer. */
		if (rand_r(state) % 8 == 0)
			memmove(bytes + at + 1, bytes + at, size - at - 1);
		bytes[at] = rand_r(state) % 4 ? likely[rand_r(state) % sizeof(likely)] :
						rand_r(state);
	}
	return target->run(bytes, size);
}

TEST(damage_is_refused_or_survived)
{
	/* The commands' own output and complaints. The sanitizers write to the descriptor. */
	FILE *terminal[] = { stdout, stderr }, *nowhere = fopen("/dev/null", "we");

	for (const struct target *const *target = targets; *target; target++) {
		unsigned int state = 8, refused_seeds = 0, accepted = 0;
		seed_list seeds = { 0 };

		stdout = nowhere;
		stderr = nowhere;
		(*target)->seeds(keep, &seeds);
		vec_for_each(seed, &seeds)
			refused_seeds += !(*target)->run(seed->bytes, seed->size);
		for (unsigned int i = 0; seeds.n && i < (*target)->quick_runs; i++)
			accepted += run_damaged(*target, &seeds.at[i % seeds.n], &state);
		stdout = terminal[0];
		stderr = terminal[1];

		TH_LOG("%s: %u of %u accepted", (*target)->name, accepted, (*target)->quick_runs);
		EXPECT_EQ(0, refused_seeds);
		EXPECT_GT(accepted, (*target)->quick_runs / 50);
		EXPECT_LT(accepted, (*target)->quick_runs);
		vec_for_each(seed, &seeds)
			free(seed->bytes);
		vec_free(&seeds);
	}
	fclose(nowhere);
}

TEST_HARNESS_MAIN
