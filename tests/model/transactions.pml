/*
 * One request that adds 1 to x at its home and to y at a participant (node/txn, node/links).
 *
 * Each shard stands for what in_sync.pml shows of it: a promotion, at any moment, keeps just what its
 * in-sync set had, and the deposed primary may still be reached. Messages are sets of attempts, so
 * each may be delayed for ever or come twice. The participant's effect is a value that it worked out
 * in its step, as SET's is, and another client adds to y whenever it is not locked. At any moment y
 * may move to another shard, the home may leave the cluster, and the proxy may resume its link.
 *
 * Checked: whenever y can be read, both shards have the request's effect or neither has, it has run
 * at most once, and no other write is lost.
 * Each -DNO_... removes one rule, and must make the check fail.
 */

#ifndef ATTEMPTS
#define ATTEMPTS 2
#endif
#ifndef PROMOTIONS
#define PROMOTIONS 2
#endif

#define BIT(i) (1 << (i))

/* The home: the attempts that it is making, and what its stream holds. x is the stored reply too. */
byte last_attempt, stepping, voting;
byte x, decided, kept_x, kept_decided;
#define HOME_IS_REPLICATED (kept_x == x && kept_decided == decided)

/* The participant: who has the lock, if anybody, and what its stream holds. */
byte working, draft;
byte y, prepared, effect, kept_y, kept_prepared, kept_effect;
#define PART_IS_REPLICATED (kept_y == y && kept_prepared == prepared && kept_effect == effect)
bool has_deposed_participant;

byte steps, stepped, prepares, votes, commits, acknowledgements, aborts, inquiries;
byte promotions, other_writes;
bool has_moved, has_left;

#ifdef NO_GATE_ON_VOTES
#define MAY_VOTE true
#else
#define MAY_VOTE PART_IS_REPLICATED
#endif
#ifdef NO_GATE_ON_DECISIONS
#define MAY_ANNOUNCE true
#else
#define MAY_ANNOUNCE HOME_IS_REPLICATED
#endif
#ifdef NO_GATE_ON_ACKNOWLEDGEMENTS
#define MAY_ACKNOWLEDGE true
#else
#define MAY_ACKNOWLEDGE PART_IS_REPLICATED
#endif
#ifdef NO_LEASE
#define DEPOSED_ANSWERS has_deposed_participant
#else
#define DEPOSED_ANSWERS false
#endif
#ifdef NO_LOCKS_AFTER_PROMOTION
#define IS_LOCKED (working || (prepared && !has_deposed_participant))
#else
#define IS_LOCKED (working || prepared)
#endif
#ifdef NO_VALIDATION
#define HAS_HELD_LOCK(a) (!prepared && (!working || working == a))
#else
#define HAS_HELD_LOCK(a) (working == a)
#endif
#ifdef NO_KILL_ON_RESUME
#define MAY_RESEND (x == 0)
#else
#define MAY_RESEND (x == 0 && !stepping && !voting)
#endif
#ifdef NO_WAITING_FOR_ACKNOWLEDGEMENT
#define MAY_FORGET(a) (commits & BIT(a))
#else
#define MAY_FORGET(a) (acknowledgements & BIT(a))
#endif
#ifdef NO_VACATING
#define MAY_MOVE PART_IS_REPLICATED
#else
#define MAY_MOVE (PART_IS_REPLICATED && !prepared)
#endif
#ifdef NO_SETTLING_BEFORE_LEAVING
#define MAY_LEAVE HOME_IS_REPLICATED
#else
#define MAY_LEAVE (HOME_IS_REPLICATED && !decided)
#endif

inline end_attempt(a) {
  stepping = stepping & ~BIT(a);
  voting = voting & ~BIT(a)
}

inline replicate_participant() {
  kept_y = y; kept_prepared = prepared; kept_effect = effect
}

inline finish() {
  prepared = 0; effect = 0
}

inline answer_inquiry(a) {
#ifndef NO_KILL_ON_INQUIRY
  end_attempt(a);
#endif
  aborts = aborts | BIT(a)
}

active [ATTEMPTS] proctype attempt() {
  byte a = _pid + 1;
end:
  do
  /* The home. */
  :: d_step { last_attempt == a - 1 && MAY_RESEND ->
       last_attempt = a; stepping = stepping | BIT(a); steps = steps | BIT(a) }
  :: d_step { stepping & stepped & BIT(a) ->
       stepping = stepping & ~BIT(a); voting = voting | BIT(a); prepares = prepares | BIT(a) }
  :: d_step { voting & votes & BIT(a) -> end_attempt(a); x++; decided = decided | BIT(a) }
  /* A wound, an overdue vote, a closed channel or a resumed link. */
  :: d_step { (stepping | voting) & BIT(a) -> end_attempt(a); aborts = aborts | BIT(a) }
  :: d_step { (decided & ~commits & BIT(a)) && MAY_ANNOUNCE -> commits = commits | BIT(a) }
  :: d_step { (decided & BIT(a)) && MAY_FORGET(a) -> decided = decided & ~BIT(a) }
  :: d_step { (inquiries & ~decided & ~aborts & BIT(a)) && HOME_IS_REPLICATED -> answer_inquiry(a) }

  /* The participant. */
  :: d_step { (steps & BIT(a)) && !working && !prepared ->
       steps = steps & ~BIT(a); working = a; draft = y + 1; stepped = stepped | BIT(a) }
  :: d_step { working == a -> working = 0 }
  :: d_step { (prepares & BIT(a)) && HAS_HELD_LOCK(a) ->
       prepares = prepares & ~BIT(a); working = 0; prepared = a; effect = draft }
  :: d_step { prepared == a && !(votes & BIT(a)) && MAY_VOTE -> votes = votes | BIT(a) }
  :: d_step { prepared == a && !(inquiries & BIT(a)) -> inquiries = inquiries | BIT(a) }
  :: d_step { prepared == a && (commits & BIT(a)) -> y = effect; finish() }
  :: d_step { prepared == a && (aborts & BIT(a)) -> finish() }
  :: d_step { (commits & ~acknowledgements & BIT(a)) &&
              ((prepared != a && MAY_ACKNOWLEDGE) || DEPOSED_ANSWERS) ->
       acknowledgements = acknowledgements | BIT(a) }
  od
}

active proctype world() {
end:
  do
  :: d_step { !HOME_IS_REPLICATED -> kept_x = x; kept_decided = decided }
  :: d_step { !PART_IS_REPLICATED -> replicate_participant() }
  :: d_step { promotions < PROMOTIONS ->
       promotions++; x = kept_x; decided = kept_decided; stepping = 0; voting = 0 }
  :: d_step { promotions < PROMOTIONS ->
       promotions++; y = kept_y; prepared = kept_prepared; effect = kept_effect; working = 0;
       has_deposed_participant = true }
  :: d_step { !has_moved && MAY_MOVE ->
       has_moved = true; working = 0; finish(); replicate_participant() }
  :: d_step { !has_left && MAY_LEAVE ->
       has_left = true; decided = 0; kept_decided = 0; stepping = 0; voting = 0 }
  :: d_step { other_writes == 0 && !IS_LOCKED -> other_writes++; y++; replicate_participant() }
  :: d_step { HOME_IS_REPLICATED && PART_IS_REPLICATED && !IS_LOCKED ->
       assert(x <= 1 && y == x + other_writes) }
  od
}
