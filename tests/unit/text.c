// SPDX-License-Identifier: GPL-2.0-only
#include <locale.h>
#include "fixture.h"

TEST(sizes_are_printed_in_binary_units)
{
	static const struct {
		__u64 bytes;
		const char *text;
	} cases[] = { { 0, "0 B" },
		      { 1023, "1023 B" },
		      { 1536, "1.5 KiB" },
		      { (1 << 20) - 1, "1.0 MiB" },
		      { ~0ULL, "16.0 EiB" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct word got = text_bytes(cases[i].bytes);

		EXPECT_STREQ(cases[i].text, got.s);
	}
}

TEST(sizes_are_read_as_people_write_them)
{
	static const char *const good[] = {
		"16777216", "16M", "16 MiB", "16mib", "16MB", "16384 k"
	};
	static const char *const bad[] = {
		"", "-1", "M", "1.5G", "16 MiBs", "16 X", "99999999999999999999", "99999999999T"
	};
	__u64 bytes;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		ASSERT_EQ(0, text_parse_bytes(good[i], &bytes));
		EXPECT_EQ(16 << 20, bytes);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_NE(0, text_parse_bytes(bad[i], &bytes)) TH_LOG("%s", bad[i]);
	}
}

TEST(controls_and_broken_utf8_are_replaced_and_the_rest_kept)
{
	char text[] = "tr\xc3\xa4in\x1b[2J\n\xc2\x9b\xff\xe2\x82";

	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	EXPECT_STREQ("tr\xc3\xa4in?[2J??????", text_printable(text));
}

TEST(a_shell_reads_a_quoted_word_back)
{
	unsigned int seed = 1;

	for (int round = 0; round < 50; round++) {
		char word[9] = "", command[128] = "printf %s ", back[16] = "";
		FILE *shell;

		for (size_t i = 0; i < sizeof(word) - 1; i++)
			word[i] = "ab=,'\"$ *\\~#!"[rand_r(&seed) % 13];
		text_append_quoted(command, sizeof(command), word);
		shell = popen(command, "r");
		ASSERT_NE(NULL, fgets(back, sizeof(back), shell));
		pclose(shell);
		ASSERT_STREQ(word, back);
	}
}

TEST_HARNESS_MAIN
