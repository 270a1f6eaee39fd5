export const slug = (title) => title.replaceAll(" ", "-");
