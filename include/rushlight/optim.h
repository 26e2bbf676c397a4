#pragma once

// Optimizers, learning-rate schedulers, gradient clipping and loss scaling.

#include <rushlight/nn/clip_grad.h>
#include <rushlight/optim/adagrad.h>
#include <rushlight/optim/adam.h>
#include <rushlight/optim/grad_scaler.h>
#include <rushlight/optim/lbfgs.h>
#include <rushlight/optim/optimizer.h>
#include <rushlight/optim/plateau_scheduler.h>
#include <rushlight/optim/rmsprop.h>
#include <rushlight/optim/schedulers.h>
#include <rushlight/optim/sgd.h>
