from tests.soak.run import Soak


async def test_nothing_is_mixed_up_repeated_lost_or_stuck_under_faults(home):
    soak = await Soak(home, calls=6000, seed=1).run()

    assert dict(soak.findings.faults) == {}
    assert set(soak.mishaps) == {"resets", "unplugs", "clients killed", "hubs killed"}
    faults = {fault for specimen in soak.specimens for fault in specimen.cable.faults}
    assert faults == {"dropped", "corrupted", "split", "delayed"}
