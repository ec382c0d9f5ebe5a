/* The sleep protocol of os/event_count.h and node/sleep.h: two threads share a seat, and a peer posts
 * for each in turn. The peer's plain stores wait in a store buffer, as on x86-64, until that drains
 * by itself or the peer makes a read-modify-write.
 *
 * Only a sleeper's first nap times out here, and a store drains before it does. So a lost wake-up is
 * a thread that sleeps for ever, which spin reports as an invalid end state.
 *
 * With FLAG, the word is a flag that a signal clears. With NO_FIRST_NAP, no nap times out. Both are
 * wrong, and show that the model can fail. */
#define THREADS 2
#define ROUNDS 2

byte word, sleepers;
byte posted[THREADS], buffered[THREADS];
bool in_futex[THREADS];

inline drain() {
    d_step {
        posted[0] = buffered[0];
        posted[1] = buffered[1]
    }
}

inline post(to) {
    buffered[to]++;
    if
    :: sleepers == 0 -> skip
    :: else ->
        atomic { drain(); seen = word };
        atomic {
            signalled = (seen % 2 == 1 && word == seen);
#ifdef FLAG
            word = (signalled -> 0 : word)
#else
            word = (signalled -> seen + 1 : word)
#endif
        };
        if
        :: signalled -> d_step { in_futex[0] = false; in_futex[1] = false }
        :: else -> skip
        fi
    fi
}

active proctype peer() {
    byte seen, sent;
    bool signalled;
    do
    :: sent == THREADS * ROUNDS -> break
    :: sent < THREADS * ROUNDS ->
        if
        :: buffered[0] < ROUNDS -> post(0)
        :: buffered[1] < ROUNDS -> post(1)
        fi;
        sent++
    od
}

active proctype store_buffer() {
end:
    do
    :: atomic { posted[0] != buffered[0] || posted[1] != buffered[1] -> drain() }
    od
}

proctype sleeper(byte own) {
    byte armed, taken;
    bool first;
    do
    :: taken == ROUNDS -> break
    :: else ->
        sleepers++;
#ifdef NO_FIRST_NAP
        first = false;
#else
        first = true;
#endif
        do
        :: d_step { word = word | 1; armed = word };
            if
            :: posted[own] > taken -> break
            :: else -> skip
            fi;
            in_futex[own] = (word == armed);
            if
            :: !in_futex[own] -> skip
            :: atomic { first && posted[own] == buffered[own] -> in_futex[own] = false };
                first = false
            fi
        od;
        sleepers--;
        taken++
    od
}

init {
    atomic { run sleeper(0); run sleeper(1) }
}
