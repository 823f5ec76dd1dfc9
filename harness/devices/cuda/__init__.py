"""A real NVIDIA GPU."""

from harness.devices.cuda.device import Cuda
from harness.devices.cuda.fitness import by_fitness, choose, why_not
from harness.devices.cuda.gpus import Gpu, find_gpus

__all__ = ["Cuda", "Gpu", "by_fitness", "choose", "find_gpus", "why_not"]
