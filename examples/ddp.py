"""torchrun --nproc-per-node 2 ddp.py"""

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("covey")
torch.manual_seed(dist.get_rank())
model = DistributedDataParallel(torch.nn.Linear(3, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(100):
    inputs = torch.randn(32, 3)
    targets = inputs @ torch.tensor([[1.0], [2.0], [3.0]])
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(inputs), targets).backward()
    optimizer.step()
if dist.get_rank() == 0:
    print([round(weight, 2) for weight in model.module.weight[0].tolist()])  # [1.0, 2.0, 3.0]
dist.destroy_process_group()
