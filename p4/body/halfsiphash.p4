// One block of HalfSipHash-2-4: a word of the message goes in, around two rounds.
//
// Each action is one stage of a Tofino, which writes a field once and from the values that the stage
// began with. So a round takes four stages, and a block nine.

control Block(inout work_h s, in bit<32> word) {
    action take_word() {
        s.v3 = s.v3 ^ word;
    }

    action add_near() {
        s.v0 = s.v0 + s.v1;
        s.v2 = s.v2 + s.v3;
        ROTATE_LEFT(s.v1, 5);
        ROTATE_LEFT(s.v3, 8);
    }

    action mix_near() {
        s.v1 = s.v1 ^ s.v0;
        s.v3 = s.v3 ^ s.v2;
        ROTATE_LEFT(s.v0, 16);
    }

    action add_far() {
        s.v0 = s.v0 + s.v3;
        s.v2 = s.v2 + s.v1;
        ROTATE_LEFT(s.v1, 13);
        ROTATE_LEFT(s.v3, 7);
    }

    action mix_far() {
        s.v1 = s.v1 ^ s.v2;
        s.v3 = s.v3 ^ s.v0;
        ROTATE_LEFT(s.v2, 16);
    }

    action mix_far_and_take_word() {
        mix_far();
        s.v0 = s.v0 ^ word;
    }

    apply {
        take_word();
        add_near();
        mix_near();
        add_far();
        mix_far();
        add_near();
        mix_near();
        add_far();
        mix_far_and_take_word();
    }
}
