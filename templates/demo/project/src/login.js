const accounts = new Map([["owner@example.com", { admin: true }]]);

export function findAccount(email) {
  return accounts.get(email) ?? null;
}
