/*
 * The sentinels' agreement on one document (sentinel/consensus).
 *
 * A document is modelled by the set of changes that it contains. Each step is one message handled
 * and fsynced; any may be lost, and a deposed leader may go on sending.
 * Pre-votes and timers only choose when steps happen, so they are left out.
 *
 * Checked: a term has one leader, and every commit contains every earlier commit.
 * Each -DNO_... removes one rule, and must make the check fail.
 */

#define N 3
#ifndef TERMS
#define TERMS 3
#endif
#ifndef CHANGES
#define CHANGES 2
#endif
#ifndef VOTER_CHANGES
#define VOTER_CHANGES 0
#endif
#ifndef FIRST_VOTERS
#define FIRST_VOTERS 7
#endif

#define BIT(i) (1 << (i))
#define SIZE(set) (((set) & 1) + ((set) >> 1 & 1) + ((set) >> 2 & 1))
#define MAJORITY(set, i) (2 * SIZE((set) & voters[i]) > SIZE(voters[i]))

/* On disk. */
byte term[N];
byte doc_term[N], version[N], changes[N], voters[N];
/* In memory. */
#define FOLLOWER 0
#define CANDIDATE 1
#define LEADER 2
byte role[N];
byte agreed[N]; /* A candidate's votes, or who has stored a leader's document. */

/* For the check. */
byte terms_with_leader, committed, last_commit_term, changes_made, voter_changes;

#define SETTLED(i) MAJORITY(agreed[i], i)
#define NOT_BEHIND(a, b) \
  (doc_term[a] > doc_term[b] || (doc_term[a] == doc_term[b] && version[a] >= version[b]))

#ifdef NO_DOCUMENT_CHECK
#define DESERVES(c, v) true
#else
#define DESERVES(c, v) NOT_BEHIND(c, v)
#endif

/* A sentinel enters a term by voting in it or by following its leader. */
#ifdef NO_SAVED_VOTE
#define MAY_VOTE(v, c) (term[v] < term[c] || (term[v] == term[c] && !(agreed[c] & BIT(v))))
#else
#define MAY_VOTE(v, c) (term[v] < term[c])
#endif

#ifdef NO_TERM_CHECK
#define MAY_FOLLOW(f, l) true
#else
#define MAY_FOLLOW(f, l) (term[f] <= term[l])
#endif

#ifdef NO_ONE_IN_FLIGHT
#define MAY_PROPOSE(i) true
#else
#define MAY_PROPOSE(i) SETTLED(i)
#endif

inline check_commit(l) {
  if
  :: SETTLED(l) && term[l] >= last_commit_term ->
     assert((changes[l] & committed) == committed);
     committed = changes[l];
     last_commit_term = term[l]
  :: SETTLED(l) && term[l] < last_commit_term ->
     /* A late commit of an earlier term must already be part of the later one. */
     assert((changes[l] & committed) == changes[l])
  :: else
  fi
}

inline check_election(c) {
  if
  :: MAJORITY(agreed[c], c) ->
     assert(!(terms_with_leader & BIT(term[c])));
     terms_with_leader = terms_with_leader | BIT(term[c]);
     role[c] = LEADER;
     agreed[c] = BIT(c);
#ifndef NO_RESTAMP
     doc_term[c] = term[c];
     version[c] = 0;
#endif
     check_commit(c)
  :: else
  fi
}

inline propose(l) {
  if
  :: doc_term[l] == term[l] -> version[l]++
  :: else -> doc_term[l] = term[l]; version[l] = 1
  fi;
  agreed[l] = BIT(l);
  check_commit(l)
}

inline follow(f, l) {
  term[f] = term[l];
  role[f] = FOLLOWER;
  agreed[f] = 0
}

/* The steps that sentinel `a` takes with sentinel `b`. */
#define WITH(a, b) \
  :: d_step { role[a] == CANDIDATE && MAY_VOTE(b, a) && DESERVES(a, b) -> \
       follow(b, a); agreed[a] = agreed[a] | BIT(b); check_election(a) } \
  :: d_step { role[a] == LEADER && !(agreed[a] & BIT(b)) && MAY_FOLLOW(b, a) -> \
       follow(b, a); \
       doc_term[b] = doc_term[a]; version[b] = version[a]; \
       changes[b] = changes[a]; voters[b] = voters[a]; \
       agreed[a] = agreed[a] | BIT(b); check_commit(a) } \
  :: d_step { term[b] < term[a] -> follow(b, a) } \
  :: d_step { role[a] == LEADER && MAY_PROPOSE(a) && voter_changes < VOTER_CHANGES -> \
       voter_changes++; voters[a] = voters[a] ^ BIT(b); propose(a) }

#ifdef NO_SINGLE_VOTER_CHANGE
#define LEAP(a) \
  :: d_step { role[a] == LEADER && SETTLED(a) && SIZE(voters[a]) == N -> voters[a] = BIT(a); propose(a) }
#else
#define LEAP(a)
#endif

#define ALONE(a) \
  :: d_step { term[a] < TERMS && (voters[a] & BIT(a)) -> \
       term[a]++; role[a] = CANDIDATE; agreed[a] = BIT(a); check_election(a) } \
  :: d_step { role[a] == LEADER && MAY_PROPOSE(a) && changes_made < CHANGES -> \
       changes[a] = changes[a] | BIT(changes_made); changes_made++; propose(a) } \
  LEAP(a)

active proctype sentinels() {
  d_step { voters[0] = FIRST_VOTERS; voters[1] = FIRST_VOTERS; voters[2] = FIRST_VOTERS }
end:
  do
  ALONE(0) WITH(0, 1) WITH(0, 2)
  ALONE(1) WITH(1, 0) WITH(1, 2)
  ALONE(2) WITH(2, 0) WITH(2, 1)
  od
}
