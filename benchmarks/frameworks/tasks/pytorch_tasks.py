"""PyTorch on the GPU against its CPU. Models have seeded random weights: none is downloaded."""

import copy

import torch
from running import run_tasks, task
from torch import Tensor, nn


def same_forward(model: nn.Module, inputs: Tensor, output: str) -> None:
    with torch.no_grad():
        expected = model.eval()(inputs)[output]
        found = model.cuda()(inputs.cuda())[output]
    torch.testing.assert_close(found.cpu(), expected, rtol=1e-3, atol=1e-3)


@task
def two_devices() -> None:
    values = torch.randn(40)
    first = values.to("cuda:0")
    second = (first + first).to("cuda:1")
    torch.testing.assert_close((second + second).cpu(), 4 * values)


def _double(tensor: Tensor) -> None:
    tensor += tensor
    torch.cuda.synchronize()


@task
def another_process_writes_a_tensor() -> None:
    values = torch.randn(40)
    shared = values.cuda()
    child = torch.multiprocessing.get_context("spawn").Process(target=_double, args=(shared,))
    child.start()
    child.join()
    assert child.exitcode == 0
    torch.testing.assert_close(shared.cpu(), 2 * values)


@task
def training_with_autocast() -> None:
    reference = nn.Sequential(nn.Linear(16, 24), nn.GELU(), nn.Linear(24, 8))
    inputs, labels = torch.randn(8, 16), torch.arange(8)
    trained = copy.deepcopy(reference).cuda()
    for model, device in ((reference, "cpu"), (trained, "cuda")):
        mixed = device == "cuda"
        optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
        scaler = torch.amp.GradScaler(device, init_scale=256, enabled=mixed)
        for _ in range(2):
            optimizer.zero_grad()
            with torch.autocast(device, enabled=mixed):
                loss = nn.functional.cross_entropy(model(inputs.to(device)), labels.to(device))
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
    torch.testing.assert_close(
        trained.cpu().state_dict(), reference.state_dict(), rtol=0, atol=1e-3
    )


@task
def graph_replays() -> None:
    layer, inputs = nn.Linear(8, 8).requires_grad_(False), torch.randn(4, 8)
    expected = layer(inputs)
    layer, placed = layer.cuda(), torch.randn(4, 8).cuda()
    layer(placed)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = layer(placed)
    placed.copy_(inputs)
    graph.replay()
    torch.testing.assert_close(found.cpu(), expected)


@task
def compiled() -> None:
    def normalised(values: Tensor) -> Tensor:
        return values.exp() / values.square().sum(dim=1, keepdim=True)

    values = torch.randn(6, 40)
    torch.testing.assert_close(torch.compile(normalised)(values.cuda()).cpu(), normalised(values))


@task
def resnet_18() -> None:
    from transformers import ResNetConfig, ResNetForImageClassification

    config = ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    same_forward(ResNetForImageClassification(config), torch.randn(1, 3, 32, 32), "logits")


@task
def whisper_encoder() -> None:
    from transformers import WhisperConfig
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    config = WhisperConfig(encoder_layers=1, max_source_positions=20)  # else as wide as "tiny"
    same_forward(WhisperEncoder(config), torch.randn(1, 80, 40), "last_hidden_state")


if __name__ == "__main__":
    torch.manual_seed(0)
    run_tasks()
