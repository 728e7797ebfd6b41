# SPDX-License-Identifier: GPL-2.0-only
build/tests/bench/pktcost: build/tests/bench/pktcost.o
	$(CC) $(CFLAGS) -o $@ $^ -lbpf

bench: build/planestat build/tests/bench/pktcost build/tests/bench/baseline.bpf.o
	tests/bench/packets.py
