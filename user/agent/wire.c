// SPDX-License-Identifier: GPL-2.0-only
#include "agent/wire.h"

/* Well above the tables' limits; it only bounds what a reader allocates. */
#define MAX_RECORDS (1 << 20)

/* Memory is taken as the records arrive, and not on the word of their count. */
#define STEP_RECORDS 256

struct wire_hello wire_hello(unsigned int want)
{
	struct wire_hello hello = { PLANESTAT_VERSION, sizeof(struct summary), want };

#define ADD_LAYOUT(list, type) hello.layout = hello.layout * 31 + sizeof(type);
	MODEL_ALL_LISTS(ADD_LAYOUT)
	return hello;
}

bool wire_compatible(const struct wire_hello *hello)
{
	struct wire_hello ours = wire_hello(hello->want);

	return !memcmp(hello, &ours, sizeof(ours));
}

static int send_list(void *records, size_t n, size_t size, wire_mover *send, void *context)
{
	return send(&n, sizeof(n), context) ?: n ? send(records, n * size, context) : 0;
}

int wire_send(struct model *model, wire_mover *send, void *context)
{
	int err = send(&model->s, sizeof(model->s), context);

#define SEND(list, type)                                                                      \
	err = err   ?:                                                                        \
		      send_list(model->list.at, model->list.n, sizeof(*model->list.at), send, \
				context);
	MODEL_ALL_LISTS(SEND)
	return err;
}

int wire_receive(struct model *model, wire_mover *receive, void *context)
{
	int err = receive(&model->s, sizeof(model->s), context);
	size_t n = 0;

#define RECEIVE(list, type)                                                                   \
	err = err ?: receive(&n, sizeof(n), context);                                         \
	err = err ?: n > MAX_RECORDS ? -EMSGSIZE : 0;                                         \
	for (size_t step; !err && (step = MIN(n, STEP_RECORDS)); n -= step)                   \
		err = receive(vec_extend(&model->list, step), step * sizeof(*model->list.at), \
			      context);
	MODEL_ALL_LISTS(RECEIVE)
	return err;
}
