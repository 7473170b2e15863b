export const count = (prices) => prices.length;
