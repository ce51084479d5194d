import pickle

import diffusers
import pytest
import torch

from hf_eventdiff import DiffusionScheduler, InputError

PREDICTIONS = ["epsilon", "sample", "v_prediction"]


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def reference(kind, ours, **options):
    schedule = ours.config.beta_schedule
    if schedule == "sqrt":
        options["trained_betas"] = ours.betas.tolist()
    else:
        options["beta_schedule"] = {"linear": "linear", "cosine": "squaredcos_cap_v2"}[schedule]
    return kind(
        clip_sample=False,
        prediction_type=ours.config.prediction_type,
        timestep_spacing=ours.config.timestep_spacing,
        **options,
    )


@pytest.mark.parametrize("schedule", ["linear", "sqrt", "cosine"])
@pytest.mark.parametrize("prediction", PREDICTIONS)
@pytest.mark.parametrize("spacing", ["trailing", "leading"])
@pytest.mark.parametrize(
    "sampler, variance, eta",
    [("ddpm", "fixed_small", 0), ("ddpm", "fixed_large", 0), ("ddim", "fixed_small", 0), ("ddim", "fixed_small", 0.6)],
)
def test_every_step_matches_diffusers(schedule, prediction, spacing, sampler, variance, eta):
    ours = DiffusionScheduler(
        beta_schedule=schedule,
        prediction_type=prediction,
        timestep_spacing=spacing,
        sampler=sampler,
        variance_type=variance,
    )
    if sampler == "ddpm":
        theirs, options = reference(diffusers.DDPMScheduler, ours, variance_type=variance), {}
    else:
        theirs, options = reference(diffusers.DDIMScheduler, ours), {"eta": eta}
    ours.set_timesteps(10)
    theirs.set_timesteps(10)
    assert ours.timesteps.tolist() == theirs.timesteps.tolist()
    sample, output = torch.randn(2, 3, 5, generator=seeded())
    for step in ours.timesteps:
        actual = ours.step(output, step, sample, generator=seeded(1), **options)
        expected = theirs.step(output, step, sample, generator=seeded(1), **options)
        torch.testing.assert_close(actual.pred_original_sample, expected.pred_original_sample, rtol=1e-3, atol=1e-3)
        if variance == "fixed_large" and step == ours.timesteps[-1]:
            # diffusers adds noise to its result unless the last timestep is 0; ours is always clean.
            torch.testing.assert_close(actual.prev_sample, actual.pred_original_sample)
        else:
            torch.testing.assert_close(actual.prev_sample, expected.prev_sample, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("schedule", ["linear", "cosine"])
def test_forward_process_matches_diffusers(schedule):
    ours = DiffusionScheduler(beta_schedule=schedule)
    theirs = reference(diffusers.DDPMScheduler, ours)
    arguments = (*torch.randn(2, 4, 3, 2, generator=seeded()), torch.tensor([0, 10, 500, 999]))
    torch.testing.assert_close(ours.add_noise(*arguments), theirs.add_noise(*arguments), atol=1e-4, rtol=0)
    torch.testing.assert_close(ours.get_velocity(*arguments), theirs.get_velocity(*arguments), atol=1e-4, rtol=0)


def test_sqrt_schedule_follows_its_formula_and_keeps_some_signal():
    alphas = DiffusionScheduler(beta_schedule="sqrt", num_train_timesteps=100).alphas_cumprod
    assert alphas[[0, 24, 80]].tolist() == pytest.approx([0.9, 0.5, 0.1])
    assert 0 < alphas[-1] < 1e-4


@pytest.mark.parametrize("prediction", PREDICTIONS)
def test_a_perfect_network_recovers_the_sample_at_each_rows_own_timestep(prediction):
    scheduler = DiffusionScheduler(prediction_type=prediction, sampler="ddim")
    clean, noise = torch.randn(2, 3, 4, generator=seeded(), dtype=torch.float64)
    steps = torch.tensor([1, 400, 999])
    result = scheduler.step(scheduler.get_target(clean, noise, steps), steps, scheduler.add_noise(clean, noise, steps))
    torch.testing.assert_close(result.pred_original_sample, clean)
    torch.testing.assert_close(result.prev_sample, scheduler.add_noise(clean, noise, steps - 1))


def test_noise_comes_from_the_generator_alone():
    scheduler, sample = DiffusionScheduler(), torch.ones(2, 3)
    state = torch.get_rng_state()
    first, again, other = (scheduler.step(sample, 500, sample, generator=seeded(n)).prev_sample for n in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_config_round_trip(tmp_path):
    scheduler = DiffusionScheduler(beta_schedule="sqrt", num_train_timesteps=50, sampler="ddim")
    scheduler.save_pretrained(tmp_path)
    assert DiffusionScheduler.from_pretrained(tmp_path).config == scheduler.config
    assert DiffusionScheduler.from_config(scheduler.config, sampler="ddpm").config.sampler == "ddpm"


def test_bad_options_say_what_is_accepted():
    with pytest.raises(InputError, match="one of .*cosine"):
        DiffusionScheduler(beta_schedule="cos")
    with pytest.raises(InputError, match="steps.*num_train_timesteps"):
        DiffusionScheduler(steps=3)
    scheduler = DiffusionScheduler()
    with pytest.raises(InputError, match="between 1 and 1000"):
        scheduler.set_timesteps(0)
    scheduler.set_timesteps(2)
    with pytest.raises(InputError, match="Timestep 7"):
        scheduler.step(torch.ones(1), 7, torch.ones(1))


def diffusers_loop(scheduler, generator):
    scheduler.set_timesteps(5, device="cpu")
    sample = torch.randn(2, 3, generator=seeded()) * scheduler.init_noise_sigma
    for step in scheduler.timesteps:
        output = scheduler.scale_model_input(sample, step).sin()
        sample = scheduler.step(output, step, sample, generator=generator, return_dict=False)[0]
    return sample


@pytest.mark.parametrize("kind", [diffusers.DDPMScheduler, diffusers.DDIMScheduler])
@pytest.mark.parametrize("clip", [False, True])
def test_it_stands_in_for_a_saved_diffusers_scheduler_and_back(kind, clip, tmp_path):
    theirs = kind(beta_schedule="squaredcos_cap_v2", clip_sample=clip)
    theirs.save_pretrained(tmp_path / "scheduler")
    ours = DiffusionScheduler.from_pretrained(tmp_path, subfolder="scheduler")
    assert ours.config == DiffusionScheduler.from_config(theirs.config).config
    ours.save_pretrained(tmp_path / "ours")
    expected = diffusers_loop(theirs, [seeded(1), seeded(2)])
    for other in (ours, kind.from_pretrained(tmp_path / "ours"), kind.from_config(ours.config)):
        torch.testing.assert_close(diffusers_loop(other, [seeded(1), seeded(2)]), expected, rtol=1e-3, atol=1e-3)


def test_the_output_is_indexed_and_the_config_is_a_dictionary():
    scheduler = pickle.loads(pickle.dumps(DiffusionScheduler(sampler="ddim")))
    output = scheduler.step(torch.ones(1), 999, torch.ones(1))
    assert output[0] is output["prev_sample"] is output.prev_sample
    assert scheduler.config["sampler"] == scheduler.config.sampler == "ddim"


def test_what_it_cannot_stand_in_for_is_refused():
    with pytest.raises(InputError, match="Unknown scheduler options .'thresholding'"):
        DiffusionScheduler.from_config(diffusers.DDPMScheduler(thresholding=True).config)
    with pytest.raises(InputError, match="2 generators for a batch of 3"):
        DiffusionScheduler().step(torch.ones(3), 999, torch.ones(3), generator=[seeded(), seeded()])
