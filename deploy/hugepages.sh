# shellcheck shell=bash
# Borrows huge pages for the length of a script. Source it, and release in an EXIT trap.

huge_pool=/sys/kernel/mm/hugepages/hugepages-2048kB
borrowed_huge_pages=0

# Adds $1 pages, or takes them away, and prints by how many the pool really changed. Others may
# be doing the same, so it never writes back a number that it read earlier.
resize_huge_pool() (
    flock 9 || exit
    before=$(($(<$huge_pool/nr_hugepages) - $(<$huge_pool/surplus_hugepages)))
    echo $((before + $1 > 0 ? before + $1 : 0)) >$huge_pool/nr_hugepages || exit
    echo $(($(<$huge_pool/nr_hugepages) - $(<$huge_pool/surplus_hugepages) - before))
) 9>>/run/lock/ramjet-hugepages.lock

# Fails, having reserved nothing, unless the kernel gives all $1 pages of 2 MiB.
reserve_huge_pages() {
    [[ -w $huge_pool/nr_hugepages ]] || return 1
    # A signal is put off, so that none comes between the change and the note of it.
    local traps signal=
    traps=$(trap -p HUP INT TERM)
    trap signal=HUP HUP
    trap signal=INT INT
    trap signal=TERM TERM
    borrowed_huge_pages=$(trap '' HUP INT TERM && resize_huge_pool "$1") || borrowed_huge_pages=0
    trap - HUP INT TERM
    eval "$traps"
    [[ -z $signal ]] || kill -s "$signal" $$
    if ((borrowed_huge_pages < $1)); then
        release_huge_pages
        return 1
    fi
}

release_huge_pages() {
    if ((borrowed_huge_pages > 0)); then
        resize_huge_pool "-$borrowed_huge_pages" >/dev/null
    fi
    borrowed_huge_pages=0
}
