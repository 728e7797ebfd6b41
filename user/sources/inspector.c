// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process is inspected once, early, in a thread of its own. What belongs to the node, and so
 * outlives it, is looked up later and only if it offends: routes to its peers, GIDs and partition keys.
 */
#include <poll.h>
#include <sys/syscall.h>
#include "lib/addr.h"
#include "lib/errand.h"
#include "lib/thread.h"
#include "sources/files.h"
#include "sources/inspect.h"
#include "sources/inspector.h"

#define MAX_ENTRIES 64

/* A user whose files hang takes only a share of the threads, and holds up nobody else. */
#define MAX_THREADS 32
#define MAX_THREADS_EACH 8

/* From an inspection's start, so one that hangs is waited for only once. */
#define READER_WAIT_MS 1500
#define OWN_WAIT_MS 20

/* An offence can be raised a little after its process has gone. */
#define LINGER_MS 30000

#define MAX_QUESTIONS 8

struct question {
	union ps_addr to, from; /* @from is all zeroes for an unbound socket */
	__u32 ifindex;
};

/* Shared with its thread, which has @working to itself. */
struct job {
	pthread_mutex_t lock; /* guards @shown */
	struct habitat shown, working;
	struct question questions[MAX_QUESTIONS];
	unsigned int nr_questions;
	__u64 hcas; /* a bit for each whose keys are wanted */
};

struct entry {
	struct habitat *habitat;
	struct errand *errand; /* or NULL */
	struct job *job; /* the errand's */
	__u64 started_ms, wanted_ms;
	__u64 hcas_asked;
	uid_t charged; /* the user whose threads it counts among */
	int pidfd; /* until the process has exited */
	bool inspected; /* or being so */
	bool reported; /* in the last model */
};

struct inspector {
	VEC(struct entry) entries;
};

static void publish(void *context)
{
	struct job *job = context;

	pthread_mutex_lock(&job->lock);
	job->shown = job->working;
	pthread_mutex_unlock(&job->lock);
}

static void visit_process(void *job)
{
	inspect_process(&((struct job *)job)->working, publish, job);
}

static void answer_questions(void *context)
{
	struct job *job = context;
	struct habitat *h = &job->working;

	for (unsigned int i = 0; i < job->nr_questions; i++) {
		const struct question *q = &job->questions[i];

		inspect_route(h, &q->to, q->ifindex ? &q->from : NULL, q->ifindex);
	}
	publish(job);
	habitat_for_each(hca, h, hcas)
		if (job->hcas & 1ULL << (hca - h->hcas))
			inspect_keys(h, hca);
	publish(job);
}

/* Takes what the entry's thread has found, giving it until @patience_ms after its start. */
static void collect(struct entry *entry, __u64 patience_ms)
{
	__u64 waited_ms = now_ms() - entry->started_ms;
	bool done;

	if (!entry->errand)
		return;
	done = errand_wait(entry->errand, patience_ms - MIN(waited_ms, patience_ms));
	pthread_mutex_lock(&entry->job->lock);
	*entry->habitat = entry->job->shown;
	pthread_mutex_unlock(&entry->job->lock);
	if (done)
		errand_drop(&entry->errand);
}

static bool has_thread_for(struct inspector *inspector, const struct entry *wanting)
{
	unsigned int all = 0, theirs = 0;

	vec_for_each(entry, &inspector->entries) {
		if (!entry->errand || errand_wait(entry->errand, 0))
			continue;
		all++;
		theirs += entry->charged == wanting->charged;
	}
	return all < MAX_THREADS && theirs < MAX_THREADS_EACH;
}

/* Takes @job. */
static void start(struct entry *entry, struct job *job, void (*run)(void *job))
{
	pthread_mutex_init(&job->lock, NULL);
	job->shown = *entry->habitat;
	job->working = *entry->habitat;
	entry->job = job;
	entry->started_ms = now_ms();
	entry->errand = errand_start(run, free, job);
}

static bool has_exited(int pidfd)
{
	return pidfd < 0 || poll(&(struct pollfd){ pidfd, POLLIN }, 1, 0);
}

static void inspect(struct inspector *inspector, struct entry *entry)
{
	/* If it went while it waited, its pid may be another's by now. */
	entry->inspected = entry->inspected || has_exited(entry->pidfd);
	if (entry->inspected || !has_thread_for(inspector, entry))
		return;
	start(entry, must(calloc(1, sizeof(struct job))), visit_process);
	entry->inspected = entry->errand;
}

static void entry_free(struct entry *entry)
{
	errand_drop(&entry->errand);
	closep(&entry->pidfd);
	free(entry->habitat);
}

static void remove_entry(struct inspector *inspector, struct entry *entry)
{
	entry_free(entry);
	*entry = inspector->entries.at[--inspector->entries.n];
}

static struct entry *find(struct inspector *inspector, __u32 pid)
{
	vec_for_each(entry, &inspector->entries)
		if (entry->habitat->pid == pid)
			return entry;
	return NULL;
}

static unsigned int entries_of(const struct inspector *inspector, uid_t user)
{
	unsigned int n = 0;

	vec_for_each(entry, &inspector->entries)
		n += entry->charged == user;
	return n;
}

/* The lower, the sooner it goes: the dead, then the living, then the offenders. */
static int worth(const struct entry *entry)
{
	return entry->reported ? 2 : entry->pidfd >= 0;
}

/* One with a thread stays, so that the thread is still counted. No user can crowd out another. */
static bool make_room(struct inspector *inspector, uid_t user)
{
	unsigned int theirs = entries_of(inspector, user);
	struct entry *least = NULL;

	if (inspector->entries.n < MAX_ENTRIES)
		return true;
	vec_for_each(entry, &inspector->entries) {
		collect(entry, 0);
		if (entry->errand ||
		    (entry->reported && entries_of(inspector, entry->charged) <= theirs + 1))
			continue;
		if (!least || (COMPARE(worth(entry), worth(least)) ?:
				       COMPARE(entry->wanted_ms, least->wanted_ms)) < 0)
			least = entry;
	}
	if (least)
		remove_entry(inspector, least);
	return least;
}

/* Takes @pidfd. Pid 0 stands for the kernel, and whoever else has only the node's habitat. */
static struct entry *add(struct inspector *inspector, const struct model *model, __u32 pid,
			 int pidfd)
{
	struct stat process = { .st_uid = NO_UID };
	struct word path = { "" };
	struct entry *entry;

	append(path.s, "/proc/%u", pid);
	stat(path.s, &process);
	if (!make_room(inspector, process.st_uid)) {
		closep(&pidfd);
		return NULL;
	}
	entry = vec_push(&inspector->entries);
	*entry = (struct entry){ .habitat = must(calloc(1, sizeof(struct habitat))),
				 .charged = process.st_uid,
				 .pidfd = pidfd };
	entry->habitat->pid = pid;
	entry->habitat->uid = NO_UID;
	/* The ports' states are the model's, since asking for each process would load the firmware. */
	model_lend_hcas(model, entry->habitat);
	return entry;
}

struct inspector *inspector_new(void)
{
	return must(calloc(1, sizeof(struct inspector)));
}

void inspector_free(struct inspector *inspector)
{
	vec_for_each(entry, &inspector->entries)
		entry_free(entry);
	vec_free(&inspector->entries);
	free(inspector);
}

void inspector_request(struct inspector *inspector, const struct model *model, __u32 pid)
{
	struct entry *entry = find(inspector, pid);

	if (!files_are_live())
		return;
	if (!entry || has_exited(entry->pidfd)) {
		int pidfd = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;

		/* A living process with a dead one's pid is another. */
		if (entry && !entry->errand && !has_exited(pidfd)) {
			remove_entry(inspector, entry);
			entry = NULL;
		}
		if (entry)
			closep(&pidfd);
		entry = entry ?: add(inspector, model, pid, pidfd);
	}
	if (entry)
		entry->wanted_ms = now_ms();
	vec_for_each(waiting, &inspector->entries)
		inspect(inspector, waiting);
}

static void ask(struct job *job, const struct habitat *h, const union ps_addr *to,
		const struct address *from)
{
	if (job->nr_questions < MAX_QUESTIONS && h->nr_routes < HABITAT_ROUTES &&
	    !habitat_route(h, to, from ? &from->addr : NULL))
		job->questions[job->nr_questions++] =
			(struct question){ *to, from ? from->addr : (union ps_addr){},
					   from ? from->ifindex : 0 };
}

static void ask_of_offence(struct job *job, const struct habitat *h, const struct model *model,
			   const struct offence *offence)
{
	const union ps_addr *peer = &offence->peers[0];
	const struct address *right = model_address_on(model, offence->verdict.expected, peer);

	if (!offence->nr_peers || offence->rdma ||
	    offence->verdict.peer_plane != offence->verdict.expected)
		return;
	ask(job, h, peer, NULL);
	if (right)
		ask(job, h, peer, right);
}

static void ask_of_failure(struct job *job, const struct entry *entry, const struct model *model,
			   const struct verbs_failure *failure)
{
	const struct habitat *h = entry->habitat;
	const struct habitat_hca *hca = habitat_hca(h, failure->device, failure->asked.port);
	const struct habitat_gid *gid = habitat_gid(h, hca, failure->asked.gid_index);

	if (!hca || !verbs_concerns_path(&failure->asked))
		return;
	job->hcas |= 1ULL << (hca - h->hcas) & ~entry->hcas_asked;
	if (!gid || !(failure->asked.flags & PS_ASKED_GID) ||
	    ps_addr_is_ipv4(&gid->addr) != ps_addr_is_ipv4(&failure->asked.peer))
		return;
	ask(job, h, &failure->asked.peer, NULL);
	if (model_address(model, &gid->addr))
		ask(job, h, &failure->asked.peer, model_address(model, &gid->addr));
}

/* Returns whether there was something new to look up. */
static bool follow_up(struct inspector *inspector, struct entry *entry, const struct model *model)
{
	struct job *job;

	if (entry->errand || !entry->inspected || !has_thread_for(inspector, entry))
		return false;
	job = must(calloc(1, sizeof(*job)));
	vec_for_each(offence, &model->offences)
		if (offence->owner.pid == entry->habitat->pid)
			ask_of_offence(job, entry->habitat, model, offence);
	vec_for_each(failure, &model->failures)
		if (failure->owner.pid == entry->habitat->pid)
			ask_of_failure(job, entry, model, failure);
	if (!job->nr_questions && !job->hcas) {
		free(job);
		return false;
	}
	entry->hcas_asked |= job->hcas;
	start(entry, job, answer_questions);
	return true;
}

/* Routes and keys change, so the next offence has them looked up again. */
static void forget_answers(struct entry *entry)
{
	struct habitat *h = entry->habitat;

	h->nr_routes = 0;
	h->nr_gids = 0;
	h->nr_pkeys = 0;
	habitat_for_each(hca, h, hcas)
		hca->keys_known = false;
	entry->hcas_asked = 0;
}

static const struct owner *owner_in(const struct model *model, __u32 pid)
{
	vec_for_each(offence, &model->offences)
		if (offence->owner.pid == pid)
			return &offence->owner;
	vec_for_each(failure, &model->failures)
		if (failure->owner.pid == pid)
			return &failure->owner;
	return NULL;
}

static void tidy(struct inspector *inspector)
{
	for (size_t i = inspector->entries.n; i--;) {
		struct entry *entry = &inspector->entries.at[i];

		if (entry->pidfd >= 0 && has_exited(entry->pidfd)) {
			close(entry->pidfd);
			entry->pidfd = -1;
			entry->wanted_ms = now_ms();
		}
		if (entry->reported || entry->errand)
			continue;
		forget_answers(entry);
		if (entry->pidfd < 0 && now_ms() - entry->wanted_ms > LINGER_MS)
			remove_entry(inspector, entry);
	}
}

void inspector_report(struct inspector *inspector, struct model *model, bool reader)
{
	__u64 until_ms = now_ms() + (reader ? READER_WAIT_MS : OWN_WAIT_MS);

	if (owner_in(model, 0))
		inspector_request(inspector, model, 0);
	vec_for_each(entry, &inspector->entries) {
		const struct owner *owner = owner_in(model, entry->habitat->pid);
		struct habitat *reported;

		entry->reported = owner;
		inspect(inspector, entry);
		/* A route from a GID can be asked for only once the GID is known. */
		for (int round = 0; round < 3; round++) {
			collect(entry, owner ? MIN(READER_WAIT_MS,
						   until_ms - MIN(entry->started_ms, until_ms)) :
					       0);
			if (!owner || !follow_up(inspector, entry, model))
				break;
		}
		if (!owner)
			continue;
		reported = vec_push(&model->habitats);
		*reported = *entry->habitat;
		if (reported->uid == NO_UID && reported->pid)
			reported->uid = owner->uid;
	}
	tidy(inspector);
}

const struct habitat *inspector_find(struct inspector *inspector, __u32 pid)
{
	struct entry *entry = find(inspector, pid);

	if (entry)
		collect(entry, 0);
	return entry ? entry->habitat : NULL;
}
