/* The Black-Scholes price of a call option, for both options.c and options.cu. */

#pragma once

#ifndef __CUDACC__
#define __device__
#endif

__device__ static inline float normal_below(float x) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(x));
  float series = 1.781477937f + k * (-1.821255978f + k * 1.330274429f);
  series = k * (0.31938153f + k * (-0.356563782f + k * series));
  float tail = 0.39894228f * expf(-0.5f * x * x) * series;
  return x > 0 ? 1.0f - tail : tail;
}

__device__ static inline float call_price(float spot, float strike, float years) {
  const float rate = 0.02f, volatility = 0.3f;
  float spread = volatility * sqrtf(years);
  float d = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
  return spot * normal_below(d) - strike * expf(-rate * years) * normal_below(d - spread);
}
