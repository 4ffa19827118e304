// The script is imported as text, and runs only in the browser.
declare const text: string;
export default text;
